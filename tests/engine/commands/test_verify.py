"""`verify` on several cores."""

import json
import subprocess
import sys

import pytest

import toqb_ray
from tests.support.endpoint import query_in, ruling
from tests.support.rides import Ride, write_rides
from toqb_ray.engine.cluster import session
from toqb_ray.engine.commands import verify as engine


def many_rides(folder, count=600):
    """Every third query is another ride's, and comes again at the end. The last ride is not in the input."""
    queries = (Ride.numbered(at + (at % 3 == 0)).right_queries()[0] for at in range(count + 1))
    rows = [{"dialogue_id": f"RIDE{at}", "query": query} for at, query in enumerate(queries)]
    (folder / "queries.json").write_text(json.dumps(rows + rows[::-3]))
    return write_rides(folder / "rides.json", count), folder / "queries.json"


@pytest.fixture
def as_if_large(monkeypatch):
    """Makes any input worth Ray after one group. Returns how many queries each use of Ray checked."""

    def as_if_large():
        def counted(*arguments):
            counts.append(len(checked := on_ray(*arguments)))
            return checked

        counts, on_ray = [], engine._check_on_ray
        for name, value in {
            "SAMPLE_SECONDS": 0,
            "SAMPLE_GROUPS": 1,
            "RAY_SECONDS": 0,
            "_check_on_ray": counted,
        }.items():
            monkeypatch.setattr(engine, name, value)
        monkeypatch.setattr(session, "free_cpus", lambda: 2)
        return counts

    return as_if_large


def test_on_ray_an_unguarded_script_runs_once_and_gets_the_same_rulings_with_no_ray_left(tmp_path):
    job = ["taxi_single", *map(str, many_rides(tmp_path))]
    (tmp_path / "script.py").write_text(f"""
import sys, toqb_ray
from toqb_ray.engine.commands import verify
from toqb_ray.engine.cluster import session

print("began")
alone = list(toqb_ray.verify(*{job}, personal_data="keep"))
print("ray" in sys.modules, len(alone), sum(one.ok for one in alone))
verify.SAMPLE_SECONDS, verify.SAMPLE_GROUPS, verify.RAY_SECONDS, session.free_cpus = 0, 1, 0, lambda: 2
seen = [(one, session.in_session()) for one in toqb_ray.verify(*{job}, personal_data="keep", note=print)]
print("ray" in sys.modules, seen == [(one, False) for one in alone])
""")
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed == "began\nFalse 802 400\nTrue True\n"


def test_where_ray_cannot_start_every_query_is_still_checked(tmp_path, as_if_large, monkeypatch):
    job, notes = ("taxi_single", *many_rides(tmp_path)), []
    alone = list(toqb_ray.verify(*job, personal_data="keep"))
    as_if_large()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    assert list(toqb_ray.verify(*job, personal_data="keep", note=notes.append)) == alone
    assert ["on one core" in note and "temporary folder" in note for note in notes] == [True]


def test_in_the_callers_ray_stand_ins_and_the_judge_give_the_same_rulings(tmp_path, endpoint, shared_ray, as_if_large):
    said = [f"Send my invoice to ana.bell{at}@mailbox.org, please." for at in range(200)]
    chats = [{"id": str(at), "messages": [{"role": "user", "content": text}]} for at, text in enumerate(said)]
    rows = [{"dialogue_id": str(at), "query": said[at - at % 2]} for at in range(200)]

    def judge(body):
        is_as_said = f'User: "{query_in(body)}"' in body["messages"][1]["content"]
        return ruling("none", [{"name": "send", "arguments": "{}"}]) if is_as_said else ruling("missing")

    endpoint.judge = judge

    def rulings():
        judge = {"model": "sim", "base_url": endpoint.url, "output": tmp_path}
        return [list(toqb_ray.verify({}, chats, rows, **settings)) for settings in ({}, judge)]

    alone, counts = rulings(), as_if_large()
    assert [[one.ok for one in some] for some in alone] == [[True, False] * 100] * 2
    assert (rulings(), [count > 0 for count in counts]) == (alone, [True, True])
