"""Large files, with the sizes turned down so that small ones are cut up."""

import gzip
import json
import pickle
import random
import tempfile
from io import BytesIO

import polars as pl
import pytest
from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.corpora.files import find_files, read_parts
from toqb_ray.corpora.io import content, groups
from toqb_ray.engine.cluster.tasks import map_on_ray
from toqb_ray.engine.planning import parallel_reading, plan, reading
from toqb_ray.engine.planning.staging import read_plan
from toqb_ray.engine.preflight import draft_job
from toqb_ray.errors import UsageError
from toqb_ray.settings import load_settings
from toqb_ray.store.journal import JournalListing
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.dialogues.task import DialogueDomain, DialogueTask


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(groups, "DIALOGUES_A_PART", 7)
    monkeypatch.setattr(groups, "BYTES_IN_MEMORY", 1000)
    monkeypatch.setattr(reading, "LARGE_BYTES", 1000)


def corpus(seed):
    """The dialogues in the order of their first rows, and each kind of file that holds them."""
    chance = random.Random(seed)
    texts = ['a "b"\nc,d', "é" * 40, "1,1,user,x", "plain"]
    turns = {
        f"{number:03}": [
            Turn(chance.choice(["user", "system"]), chance.choice(texts)) for _ in range(chance.randint(1, 6))
        ]
        for number in range(40)
    }
    rows = [(name, at, turn.speaker, turn.text) for name in turns for at, turn in enumerate(turns[name])]
    chance.shuffle(rows)
    dialogues = [Dialogue(name, tuple(turns[name])) for name in dict.fromkeys(row[0] for row in rows)]
    frame = pl.DataFrame(rows, schema=["dialogue_id", "turn", "speaker", "text"], orient="row")
    frame.write_parquet(parquet := BytesIO(), row_group_size=10)
    roles = {"user": "user", "system": "assistant"}
    chats = [
        {"id": d.id, "messages": [{"role": roles[t.speaker], "content": t.text} for t in d.turns]} for d in dialogues
    ]
    lines = "\n".join(map(json.dumps, chats)).encode()
    return dialogues, {
        "a.csv": frame.write_csv().encode(),
        "a.jsonl": frame.write_ndjson().encode(),
        "a.parquet": parquet.getvalue(),
        "chats.jsonl": lines,
        "chats.jsonl.gz": gzip.compress(lines),
    }


@pytest.mark.parametrize("seed", range(3))
def test_parts_hold_each_dialogue_once_whole_and_in_order(place, seed):
    dialogues, files = corpus(seed)
    for name, data in files.items():
        open_store(place).put(name, data)
        parts = pickle.loads(pickle.dumps(list(read_parts([f"{place}/{name}"]))))
        assert len(parts) > 3
        assert [record for part in parts for record in part.read()] == dialogues


def planned(folder, domains, limit=None):
    tasks = [DialogueTask(DialogueDomain(**domain)) for domain in domains]
    settings = load_settings(None, {"limit": limit, "personal_data": "keep"})
    with Writer(open_store(tempfile.mkdtemp(prefix=".", dir=folder))) as writer:
        job, files = draft_job(settings, tasks, None), find_files([str(folder)])
        made = plan.RunPlanner(settings, job, files, writer, (), map_on_ray).plan(JournalListing(), False, limit, None)
        entries = [entry for one in made.assignments for entry in read_plan(writer.store, one.plan).entries]
    # A copy that another task read leaves a gap in the positions, so only their order is compared.
    items = {task.name: [replace(item, position=0) for name, item in entries if name == task.name] for task in tasks}
    return items, made.notices


def test_ray_plans_what_the_driver_would_wherever_it_takes_over(tmp_path, shared_ray, monkeypatch):
    for seed, name in enumerate(["a.csv", "a.parquet", "chats.jsonl.gz"]):
        (tmp_path / name).write_bytes(corpus(seed)[1][name])
    (tmp_path / "small.csv").write_text("role,text\nuser,Tea")
    expected = planned(tmp_path, [{"name": "all"}])
    assert len(expected[0]["all"]) > 110
    monkeypatch.setattr(parallel_reading, "_SMALLEST_BUNDLE", 3000)
    for room in (0, 4000, 11_000):
        monkeypatch.setattr(parallel_reading, "BYTES_READ_HERE", room)
        assert planned(tmp_path, [{"name": "all"}], limit=1000) == expected
        assert planned(tmp_path, [{"name": "all"}], limit=90)[0]["all"] == expected[0]["all"][:90]


def test_each_domain_reads_the_tables_that_fit_its_layout(tmp_path):
    (tmp_path / "a.csv").write_text("dialogue_id,speaker,text\nmapped,A,Tea")
    (tmp_path / "b.jsonl").write_text('{"id": "chat", "messages": [{"role": "user", "content": "Tea"}]}')
    items, notices = planned(tmp_path, [{"name": "plain"}, {"name": "ours", "table": {"user": "A"}}])
    assert {name: [one.id for one in some] for name, some in items.items()} == {
        "plain": ["chat"],
        "ours": ["mapped", "chat"],
    }
    left_out, idle = notices
    assert (left_out.partition(":")[0], "'A'" in left_out) == ("Left out of plain", False)
    assert idle.endswith("b.jsonl matches user=A.")
    with pytest.raises(UsageError, match="'A'"):
        planned(tmp_path, [{"name": "plain"}])


def test_a_limit_stops_the_reading_of_a_long_file(tmp_path):
    dialogues, files = corpus(0)
    (tmp_path / "chats.jsonl").write_bytes(files["chats.jsonl"] + b"\n\xff")
    items, _ = planned(tmp_path, [{"name": "all"}], limit=3)
    assert [item.id for item in items["all"]] == [dialogue.id for dialogue in dialogues[:3]]
