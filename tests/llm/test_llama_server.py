"""Opt-in: set TOQB_LLAMA_SERVER to the path of llama.cpp's `llama-server`."""

import os
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from cluster.local import free_ports
from tests.support.product import ROOT, table, toqb, wait_until
from toqb_ray.tasks.domain_files import built_in_domains

SERVER = os.environ.get("TOQB_LLAMA_SERVER")


@pytest.mark.skipif(not SERVER, reason="opt-in: set TOQB_LLAMA_SERVER")
def test_a_real_server_with_four_slots_gives_eight_candidates_a_round_and_is_too_weak_a_judge(tmp_path):
    from tests.support.gguf_model import write_gguf

    def healthy():
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
            return True

    write_gguf(tmp_path / "model.gguf")
    (tmp_path / "shots.yaml").write_text(built_in_domains()["taxi_single"].read_text().replace("shots: 0", "shots: 4"))
    (tmp_path / "run.yaml").write_text("parameters: {logprobs: true}\ncandidates: 8\nretries: 1")
    (port,), key = free_ports(1), "sk-a-key-for-this-test"
    serve = [SERVER, "-m", tmp_path / "model.gguf", "-np", "4", "-c", "8192", "--port", str(port), "--api-key", key]
    job = ["run", "run.yaml", "--domain", "shots.yaml", "--input", ROOT / "examples/taxi.json", "--output", "out"]
    job += ["--base-url", f"http://127.0.0.1:{port}/v1", "--model", "smol"]
    with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(healthy)
            keyless = toqb(*job, cwd=tmp_path)
            job += ["--api-key-env", "KEY"]
            judged = toqb(*job, env={"KEY": key}, cwd=tmp_path)
            published = list(tmp_path.glob("out/**/*.parquet"))
            result = toqb(*job, "--judge", "none", env={"KEY": key}, cwd=tmp_path)
        finally:
            server.kill()
    assert (keyless.returncode, result.returncode) == (2, 0), result.stderr
    assert (judged.returncode, published, "Name a stronger judge" in judged.stderr) == (3, [], True), judged.stderr
    candidates = table(tmp_path / "out", "candidates")
    assert candidates.group_by("id", "attempt").len()["len"].min() >= 8
    assert candidates["logprob"].max() < 0
    assert table(tmp_path / "out", "queries").height > 0
