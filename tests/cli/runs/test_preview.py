import re

import pytest

from tests.support.in_process import work
from tests.support.rides import write_rides
from toqb_ray.cli.main import main


def test_a_preview_shows_its_work_forecasts_the_run_and_is_not_paid_for_twice(tmp_path, endpoint, capsys):
    (tmp_path / "run.yaml").write_text(f"""
domains: taxi_single
input: rides.json
output: out
base_url: {endpoint.url}
model: sim
price: {{input: 10, output: 40}}
""")
    write_rides(tmp_path / "rides.json", 300)
    endpoint.rpm = 100
    assert main(["preview", str(tmp_path / "run.yaml"), "--items", "2", "--rpm", "60"]) == 0
    printed = capsys.readouterr().out
    assert len(endpoint.generations) == printed.count("✓") == 2
    assert printed.count('calls: [{"name"') == 2
    assert all(call.prompt in printed for call in endpoint.generations)
    assert "About 6 min 0 s, at 60 requests a minute." in printed

    endpoint.rpm = None
    work(tmp_path, endpoint, 300, judge=None)
    assert len({call.ride for call in endpoint.generations}) == 300
    assert len(endpoint.generations) == 300
    prompt, completion = (
        sum(getattr(c, f"{kind}_tokens") for c in endpoint.calls) for kind in ("prompt", "completion")
    )
    requests, tokens, usd, in_batches = re.search(r"taxi_single +300 +(\S+) +(\S+) +\$(\S+) +\$(\S+)", printed).groups()
    assert float(in_batches) == pytest.approx(float(usd) / 2, abs=0.01)
    assert int(requests) == pytest.approx(len(endpoint.calls), rel=0.05)
    assert int(tokens.replace(",", "")) == pytest.approx(prompt + completion, rel=0.1)
    assert float(usd) == pytest.approx((10 * prompt + 40 * completion) / 1e6, rel=0.15)


def test_a_preview_needs_no_output_and_shows_faults(tmp_path, endpoint, capsys):
    endpoint.write = lambda _: "I need a taxi.\x1b[2J"
    flags = ["--domain", "taxi_single", "--input", str(write_rides(tmp_path / "rides.json", 1)), "--judge", "none"]
    assert main(["preview", *flags, "--base-url", endpoint.url, "--model", "sim"]) == 0
    printed = capsys.readouterr().out
    assert ("missing: " in printed, "\x1b" in printed, "no price given" in printed) == (True, False, True)
    assert [path.name for path in tmp_path.iterdir()] == ["rides.json"]


def test_no_ruling_is_taken_off_the_forecast_where_the_rules_reject_every_query(tmp_path, endpoint, cli):
    endpoint.write = lambda _: "OK"
    flags = ["--domain", "taxi_single", "--input", write_rides(tmp_path / "rides.json", 3), "--retries", "0"]
    printed = cli("preview", *flags, "--base-url", endpoint.url, "--model", "sim").stdout
    assert not endpoint.rulings
    tokens = int(re.search(r"taxi_single +3 +3 +(\S+)", printed)[1].replace(",", ""))
    assert tokens == pytest.approx(sum(one.prompt_tokens + one.completion_tokens for one in endpoint.generations), 0.05)
