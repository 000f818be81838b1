import csv
import gzip
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support.product import CORPORA, needs_corpora
from tests.support.rides import Ride
from toqb_ray.cli.main import main
from toqb_ray.corpora.files import read_all
from toqb_ray.corpora.public import download, fetch
from toqb_ray.errors import UsageError

FILES = {f"train/part_{n:02}.json": json.dumps([Ride.numbered(n).record(f"d{n}")]).encode() for n in (9, 10)}
FIRST, SECOND = FILES


class Host(BaseHTTPRequestHandler):
    """Each request meets the next of the server's `faults`."""

    def do_GET(self):
        name, wanted = self.path.removeprefix("/us/rides/c0ffee/data/"), self.headers["Range"]
        self.server.requests.append((name, wanted))
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        start = int(wanted[6:-1]) if wanted and fault != "no ranges" else 0
        if start >= len(FILES[name]):
            return self.send_error(416)
        body = FILES[name][start:].swapcase() if fault == "altered" else FILES[name][start:]
        self.send_response(206 if start else 200)
        if self.headers["Accept-Encoding"] == "gzip" and fault != "cut":
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body[:100] if fault in ("cut", "cut packed") else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    blobs = " ".join(hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest() for data in FILES.values())
    corpus = fetch.Corpus("Rides", "CC0", "Us", "us/rides", "c0ffee", "data/", {FIRST: blobs})
    monkeypatch.setitem(fetch.CORPORA, "rides", corpus)
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        server.requests, server.faults = [], []
        monkeypatch.setenv("TOQB_CORPUS_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetched_ids():
    return [record.id for record in read_all([fetch.fetched("rides")])]


def test_a_corpus_is_fetched_once_with_its_licence(host, capsys):
    with pytest.raises(UsageError, match="Run `toqb fetch rides`"):
        fetch.fetched("rides")
    assert main(["fetch", "rides"]) == 0
    folder, messages = capsys.readouterr()
    assert (folder.strip(), fetched_ids()) == (fetch.fetched("rides"), ["d9", "d10"])
    assert "Licence: CC0" in messages
    assert "2/2 files" in messages
    assert (main(["fetch", "rides"]), len(host.requests)) == (0, 2)


def test_an_interrupted_fetch_is_not_used_and_continues_where_it_stopped(host, capsys):
    host.faults = [None, "cut", "cut"]
    assert main(["fetch", "rides"]) == 2
    assert "the same command continues" in capsys.readouterr().err
    with pytest.raises(UsageError, match="only partly"):
        fetch.fetched("rides")
    assert (main(["fetch", "rides"]), fetched_ids()) == (0, ["d9", "d10"])
    assert host.requests == [(FIRST, None), (SECOND, None), (SECOND, "bytes=100-"), (SECOND, "bytes=200-")]


@pytest.mark.parametrize("faults", [[503], ["altered"], ["cut packed"], ["cut", "no ranges"]], ids=str)
def test_a_passing_fault_is_overcome(host, faults):
    host.faults = list(faults)
    assert (main(["fetch", "rides"]), fetched_ids()) == (0, ["d9", "d10"])


@pytest.mark.parametrize(("faults", "cause"), [([404], "404"), (["altered"] * 2, "official file's hash")])
def test_a_wrong_file_is_never_kept(host, capsys, tmp_path, faults, cause):
    host.faults = list(faults)
    assert main(["fetch", "rides"]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.json"))


def test_a_damaged_copy_is_noticed_and_mended(host):
    Path(fetch.fetch("rides"), SECOND).write_text("[]")
    assert not fetch.is_fetched("rides")
    assert (main(["fetch", "rides"]), fetched_ids(), host.requests[2:]) == (0, ["d9", "d10"], [(SECOND, None)])


def test_corpora_are_listed_and_a_wrong_name_fetches_nothing(host, capsys):
    assert main(["fetch"]) == 0
    assert "CC BY-SA 4.0" in capsys.readouterr().out
    assert (main(["fetch", "rides", "multiwoz"]), host.requests) == (2, [])
    assert "Did you mean 'multiwoz22'?" in capsys.readouterr().err


@needs_corpora
def test_the_pins_are_the_official_files():
    _, *official = csv.reader((CORPORA / "official-files.tsv").read_text().splitlines(), delimiter="\t")
    shipped = [corpus for name, corpus in fetch.CORPORA.items() if name != "rides"]
    pins = [[c.repository, c.commit, c.folder + path, blob] for c in shipped for path, blob in c.files.items()]
    assert sorted(pins) == sorted(official)
