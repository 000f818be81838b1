"""Small files that unpack to a great deal of nothing, with the limits turned down."""

import gzip
import json
import zipfile
from io import BytesIO

import polars as pl
import pytest

from toqb_ray.corpora import malformed
from toqb_ray.corpora.io import content, groups, parquet
from toqb_ray.corpora.logs import log_file
from toqb_ray.errors import UsageError

CHAT = {"messages": [{"role": "user", "content": "Tea"}]}
HEADER = "chat_id,role,text\n"


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(content, "MOST_EMPTIES", 3000)
    monkeypatch.setattr(parquet, "MOST_EMPTIES", 3000)
    monkeypatch.setattr(content, "MAX_RECORD_BYTES", 5000)
    monkeypatch.setattr(content, "ALWAYS_UNPACKED", 2**23)
    monkeypatch.setattr(groups, "MOST_BYTES_DROPPED", 50_000)
    monkeypatch.setattr(malformed, "MOST_BROKEN", 100)
    monkeypatch.setattr(log_file, "MOST_SESSION_BYTES", 5000)


FILES = {
    "blank.jsonl": (json.dumps(CHAT) + "\n" * 4000, "empty rows"),
    "blank.csv": (HEADER + "\n,,\n" * 2000, "empty rows"),
    "silent.csv": (HEADER + "1,user,\n" * 4000, "empty rows"),
    "rows.jsonl": ('{"role": "user", "text": "Tea"}\n' + "{}\n" * 4000, "empty rows"),
    "records.jsonl": (json.dumps(CHAT) + "\n{}" * 200, "in a row cannot be read"),
    "sessions.jsonl": (json.dumps(CHAT | {"session_id": "s"}) + "\n{}" * 4000, "in a row cannot be read"),
    "list.json": (f"[{json.dumps(CHAT)}{',{}' * 2_100_000}]", "next to nothing"),
    "spaces.json": ("[" + " " * 2**24 + "]", "times its packed size"),
    "one_id.csv": (HEADER + "1,user,a\n" * 4000, "far over the limit"),
    "meanings.csv": ("mr,ref\n" + "name[x],a\n" * 4000, "rows of one meaning"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_packed_file_of_next_to_nothing_is_refused(read, name):
    text, cause = FILES[name]
    with zipfile.ZipFile(zipped := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    for data, file in ((gzip.compress(text.encode()), f"{name}.gz"), (zipped.getvalue(), "a.zip")):
        with pytest.raises(UsageError, match=cause):
            read(data, file)


def test_parquet_rows_that_are_all_alike_are_refused(read):
    pl.DataFrame({"chat_id": ["1"] * 50_000, "role": "user", "text": "a"}).write_parquet(saved := BytesIO())
    with pytest.raises(UsageError, match="50,000 rows"):
        read(saved.getvalue(), "a.parquet")


def test_a_dialogue_or_a_session_somewhat_over_the_limit_costs_only_itself(said):
    (_, reason), sound = said(HEADER + "1,user,a\n" * 200 + "2,user,Tea", "a.csv")
    assert ("over the limit" in reason, sound) == (True, ("2", ["Tea"]))
    (_, reason), sound = said([{"sessionId": name, "input": "Tea"} for name in "s" * 200 + "t"])
    assert ("over the limit" in reason, sound) == (True, ("t", ["Tea"]))


def test_whole_dialogues_that_all_have_one_session_id_are_all_read(said):
    chats = [{"session_id": "none", "messages": [{"role": "user", "content": str(at)}]} for at in range(2000)]
    assert said(chats) == [("none", [str(at)]) for at in range(2000)]
