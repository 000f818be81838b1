import gzip
import json
from datetime import date, datetime, timedelta
from io import BytesIO

import polars as pl
import pytest

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Slot, Turn
from toqb_ray.errors import UsageError

CLEAN = """dialogue_id,turn,speaker,text
007,1,user,"A crêpe, s'il vous plaît"
007,2,agent,Sweet?
007,10,user,はい
8,1,user,Tea
"""
EXPECTED = [
    Dialogue("007", (Turn("user", "A crêpe, s'il vous plaît"), Turn("system", "Sweet?"), Turn("user", "はい"))),
    Dialogue("8", (Turn("user", "Tea"),)),
]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
FRAME = pl.read_csv(CLEAN.encode(), schema_overrides={"dialogue_id": pl.String})


def as_parquet(frame):
    frame.write_parquet(file := BytesIO())
    return file.getvalue()


SAVED = {
    "clean.csv": CLEAN,
    "mark.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + FRAME.write_csv(separator=";"),
    "tabs.txt": FRAME.write_csv(separator="\t"),
    "title.csv": "[Export] Chats, May\n\n" + CLEAN + ",,,\n\nTotal,4\n",
    "case.csv": "Conversation ID,Turn,ROLE,Utterance\n" + "".join(ROWS).replace("user", "IF").replace("agent", "Ig:"),
    "shuffled.csv": "".join([HEADER, ROWS[2], ROWS[3], ROWS[1], ROWS[0]]),
    "joined.csv": CLEAN + "\ufeff" + CLEAN,
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": FRAME.write_ndjson(),
    "lines.json": "\ufeff" + FRAME.write_ndjson().replace("\n", "\r\n\r\n"),
    "list.json": FRAME.write_json(),
    "wrapped.json": json.dumps({"exported": "today", "rows": FRAME.to_dicts()}),
    "table[1].parquet": as_parquet(FRAME.rename({"dialogue_id": "conversationId"})),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, name):
    assert read(SAVED[name], name) == EXPECTED


@pytest.mark.parametrize(
    "times",
    [
        ("9", "10", "11.5"),
        ("t9", "t10", "t11"),
        ("2024-05-01T23:00:00+02:00", "2024-05-01T21:30:00Z", "2024-05-02 08:00"),
        ("9:59", "10:00", "10:01"),
        ("11:00 AM", "12:00 PM", "1:00 PM"),
        ("12:05 PM", "1:05 PM", "2:05 PM"),
        ("5/1/2024 9:59", "5/1/2024 10:00", "5/1/2024 10:01"),
        ("31.05.2024 23:59", "01.06.2024 00:00", "01.06.2024 00:01"),
    ],
)
def test_turns_are_ordered_by_their_times(read, times):
    rows = [f"a,{times[at]},user,{at}" for at in (2, 0, 1)]
    (dialogue,) = read("\n".join(["session_id,timestamp,role,message", *rows]), "log.csv")
    assert [turn.text for turn in dialogue.turns] == ["0", "1", "2"]


def test_parquet_times_and_numeric_ids_are_read(read):
    times = [datetime(2024, 5, 1) + timedelta(seconds=gap) for gap in (1.5, 0)]
    frame = pl.DataFrame({"chat_id": [7.0, 7.0], "created_at": times, "role": ["bot", "user"], "text": ["b", "a"]})
    assert read(as_parquet(frame), "a.parquet") == [
        Dialogue("7", (Turn("user", "a"), Turn("system", "b")), today=date(2024, 5, 1))
    ]


def test_a_domain_maps_columns_and_speakers(read):
    table = "Vorgang;Wer;Satz\n1;Kundin;Hallo\n1;Notiz;VIP\n1;Frau Öz;Bitte?"
    names = {"dialogue_id": "vorgang", "speaker": "Wer", "text": "Satz", "user": "KUNDIN", "ignore": ["Notiz"]}
    assert read(table, "a.csv", system="*", **names) == [
        Dialogue("1", (Turn("user", "Hallo"), Turn("system", "Bitte?")))
    ]


def test_a_table_may_state_services_splits_and_slots(read):
    row = {"id": 1, "split": "dev", "service": "taxi", "role": "user", "text": "At 15:00", "slots": {"at": "15:00"}}
    turn = Turn("user", "At 15:00", (Slot("at", ("15:00",), "taxi", (3, 8)),))
    assert read([row]) == [Dialogue("1", (turn,), ("taxi",), "dev")]


def test_beside_an_agent_the_system_is_a_help_desks_bot(said):
    table = "role,content\nsystem,Where to?\ncustomer,The pier\nagent,Booked"
    assert said(table, "cab.csv") == [("cab", ["Where to?", "The pier", "Booked"])]


@pytest.mark.parametrize("model", ["assistant", "gpt", "model", "AI"])
def test_a_file_of_speakers_and_texts_alone_is_one_dialogue_without_its_prompt(read, model):
    table = f"role,content\nsystem,Be brief\nuser,Soup\ntool,{{}}\n{model},Boil water"
    assert read(table, "soup.csv") == [Dialogue("soup", (Turn("user", "Soup"), Turn("system", "Boil water")))]


@pytest.mark.parametrize(
    ("table", "layout", "cause"),
    [
        (
            "dialogue_id,speaker,text\n1,A,Hi\n1,B,Hello",
            {},
            r"""(?s)'A', 'B'.*--table user=A system=B.*table: \{"user":""",
        ),
        ("dialogue_id,speaker,text\n1,A,Hi\n1,B,Hello", {"user": "A"}, "system: 'B'"),
        (
            "dialogue_id,speaker,said\n1,user,Hi",
            {},
            "(?s)its columns are dialogue_id, speaker, said.*no column for the text.*text=said",
        ),
        ("case,speaker,text\n1,user,Hi", {}, "(?s)which dialogue a row is in.*dialogue_id=case"),
        ("id,speaker,text\n1,user,Hi\n2,agent,Hello", {}, "Each row has its own id"),
        ("dialogue_id,speaker,text\n1,user,Hi\n,agent,Hello", {}, "Line 3 of .* no dialogue_id"),
        ("dialogue_id,speaker,text\n1,user,Hi, you", {}, "Line 2 of .* more cells"),
        ('dialogue_id,speaker,text\n1,user,"Hi\n1,agent,Hello', {}, "Line 2 of"),
        (CLEAN, {"order": "step"}, "no column 'step'"),
        (CLEAN.replace("はい", "").encode("cp1252"), {}, r"not UTF-8 \(line 2\)"),
        (CLEAN + "9,1,user," + "a" * 2**22, {}, "Line 6 of .* over the limit"),
    ],
    ids=range(11),
)
def test_a_table_that_would_be_misread_is_refused(read, table, layout, cause):
    with pytest.raises(UsageError, match=cause):
        read(table, "a.csv", **layout)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("x,1,,Hi", "has no speaker"),
        ("x,1,user,Hi\nx,2,agent,Yes?\nx,1,user,Tea", "two dialogues had this id"),
        ("x,1,user,Hi\nx,,agent,Yes?", "one order"),
        ("x,01/02/2024 10:00,user,a\nx,02/01/2024 11:00,user,b\nx,01/02/2024 09:00,user,c", "one order"),
    ],
)
def test_a_dialogue_that_would_be_misread_is_skipped_with_its_reason(read, rows, cause):
    *sound, broken = read(CLEAN + rows, "a.csv")
    assert (sound, type(broken), broken.id, cause in broken.reason) == (EXPECTED, Malformed, "x", True)
