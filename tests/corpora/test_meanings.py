import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toqb_ray.corpora.dialogue import Malformed
from toqb_ray.corpora.files import read_all
from toqb_ray.corpora.meanings import Meaning, parse_meaning
from toqb_ray.errors import UsageError

ONE, OTHER = "inform(name[Mirefall: Ash (Remix)], genres[indie, puzzle])", "request_attribute(esrb[])"
ROWS = [{"mr": ONE, "ref": "a"}, {"mr": ONE, "ref": ""}, {"mr": OTHER, "ref": "c"}, {"mr": ONE, "ref": "d"}]
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "parquet": pl.DataFrame.write_parquet,
}


def read(path, rows):
    WRITERS[path.suffix[1:]](pl.DataFrame(rows), path)
    return list(read_all([str(path)]))


@pytest.mark.parametrize("suffix", WRITERS)
def test_only_neighbouring_rows_are_joined_and_ids_come_from_content(tmp_path, suffix):
    records = read(tmp_path / f"games.{suffix}", ROWS)
    assert [(one.turns[0].text, one.references) for one in records] == [
        (ONE, ("a", "")),
        (OTHER, ("c",)),
        (ONE, ("d",)),
    ]
    assert records[0].id == records[2].id != records[1].id
    assert [slot.values for slot in records[0].turns[0].slots] == [("Mirefall: Ash (Remix)",), ("indie, puzzle",)]


@pytest.mark.parametrize(
    ("name", "split"),
    [("test.csv", "test"), ("viggo-valid.csv", "valid"), ("trainset.csv", "train"), ("latest.csv", "")],
)
def test_a_files_name_gives_the_split(tmp_path, name, split):
    assert {one.split for one in read(tmp_path / name, ROWS)} == {split}


def test_columns_give_the_id_the_split_and_several_references(tmp_path):
    row = {"gem_id": "g-1", "meaning_representation": ONE, "split": "Test", "references": ["a", "b"]}
    (record,) = read(tmp_path / "train.jsonl", [row])
    assert (record.id, record.split, record.references) == ("g-1", "test", ("a", "b"))


@pytest.mark.parametrize(
    "text", ["inform(name[A", "", "a | b", "(Leeds, England, size, 5)", "[1]", "a[" + "b" * 10**4 + "]"]
)
def test_each_row_that_does_not_parse_is_malformed_and_the_rest_are_read(tmp_path, text):
    *broken, sound = read(tmp_path / "m.csv", [{"mr": text, "ref": "a"}, {"mr": text, "ref": "b"}, ROWS[0]])
    assert [(type(one), one.id) for one in broken] == [(Malformed, "m.csv#2"), (Malformed, "m.csv#3")]
    assert "line 2 of m.csv" in broken[0].reason
    assert sound.is_meaning


def test_a_header_alone_is_refused(tmp_path):
    (tmp_path / "m.csv").write_text("mr,ref\n")
    with pytest.raises(UsageError, match="no rows"):
        list(read_all([str(tmp_path / "m.csv")]))


TRIPLES = (("Ada Quill", "song", "Salt (Live)"), ("Salt (Live)", "date", "1987"))


@pytest.mark.parametrize(
    "text",
    [
        "(Ada Quill, song, Salt (Live)), (Salt (Live), date, 1987)",
        'Ada_Quill | song | Salt_(Live)\nSalt_(Live) | date | "1987"',
        "Ada Quill | song | Salt (Live); Salt (Live) | date | 1987",
        json.dumps(TRIPLES),
        repr(list(TRIPLES)),
        json.dumps([" | ".join(triple) for triple in TRIPLES]),
        json.dumps([dict(zip(("subject", "predicate", "object"), triple, strict=True)) for triple in TRIPLES]),
    ],
)
def test_triples_are_read_however_they_are_written(text):
    assert parse_meaning(text) == Meaning(triples=TRIPLES)


PARTS = st.text("ab ()[],;|_\"'\n=", max_size=6)


@given(st.lists(PARTS, min_size=3, max_size=3), st.sampled_from(["{}({}[{}])", "a{}[{}], b[{}]", "{}|{}|{}", "json"]))
def test_the_stored_form_reads_back_as_the_same_meaning(parts, form):
    try:
        meaning = parse_meaning(json.dumps([parts, parts[::-1]]) if form == "json" else form.format(*parts))
    except ValueError:
        return
    assert parse_meaning(str(meaning)) == meaning
