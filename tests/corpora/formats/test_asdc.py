import gzip

import pytest

from tests.support.asdc import asdc_files, write_asdc
from tests.support.product import CORPORA, needs_corpora
from toqb_ray.corpora.files import read_all
from toqb_ray.corpora.layout import USUAL_LAYOUT
from toqb_ray.corpora.summary import summarise_corpus
from toqb_ray.errors import UsageError
from toqb_ray.store.objects.locations import open_store


def references(dialogue):
    return [text for turn in dialogue.turns for sentence in turn.sentences for text in sentence.references]


GOLD = ["私が5月3日から2泊したい。", "滝が見える宿が良い。滝が見える宿を探してほしい。", "朝食はいらない。"]


@pytest.mark.parametrize("dialogues", ["dialog", "dialog/json"])
def test_descriptions_are_found_beside_the_dialogues_and_make_no_noise(place, dialogues):
    root = write_asdc(open_store(place), asdc_files(dialogues))
    for path in (root, f"{root}/{dialogues}/001.json"):
        (dialogue,) = read_all([path])
        assert (dialogue.id, dialogue.split, references(dialogue)) == ("t.001", "dev", GOLD)
    summary = summarise_corpus([root], USUAL_LAYOUT)
    assert (summary.format, summary.user_turns, summary.skipped, summary.notices) == ("asdc", 2, 0, [])


@pytest.mark.parametrize(
    ("ending", "saved"),
    [("", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n"), (".gz", gzip.compress)],
)
def test_files_as_people_save_them_read_alike(tmp_path, ending, saved):
    files = {name + ending: saved(data) for name, data in asdc_files().items()}
    (dialogue,) = read_all([write_asdc(open_store(str(tmp_path)), files)])
    assert references(dialogue) == GOLD


def test_a_dialogue_needs_no_descriptions(tmp_path):
    files = asdc_files()
    del files["scud/001.jsonl"]
    (dialogue,) = read_all([write_asdc(open_store(str(tmp_path)), files)])
    assert (len(dialogue.turns), references(dialogue)) == (4, [])


def test_a_broken_description_is_named_by_its_line(tmp_path):
    files = asdc_files()
    files["scud/001.jsonl"] += b'{"sid": 3}\n'
    with pytest.raises(UsageError, match=r"Line 5 of .*scud/001\.jsonl"):
        list(read_all([write_asdc(open_store(str(tmp_path)), files)]))


def test_boundaries_that_would_lose_text_make_the_record_malformed(tmp_path):
    files = {
        name: data.replace("いりません。".encode(), "いりません。夕食も。".encode())
        for name, data in asdc_files().items()
    }
    (record,) = read_all([write_asdc(open_store(str(tmp_path)), files)])
    assert "boundaries of t.001.3" in record.reason


@needs_corpora
def test_the_real_corpus_has_the_papers_counts():
    dialogues = list(read_all([str(CORPORA / "asdc")]))
    assert summarise_corpus([str(CORPORA / "asdc")], USUAL_LAYOUT).splits == {"dev": 41, "test": 44, "train": 125}
    assert sum(len(references(dialogue)) for dialogue in dialogues) == 2848


def test_the_repositorys_other_data_is_passed_over(tmp_path):
    others = ["main/dialog/text/001.tsv", "main/dialog_act/001.tsv", "original/main/setting.csv", "vanilla/a.jsonl"]
    files = {f"data/main/{name}": data for name, data in asdc_files("dialog/json").items()}
    files |= {f"data/{name}": b"nth\tspeaker\tutterance\n1\tagent\tHello" for name in others}
    (dialogue,) = read_all([write_asdc(open_store(str(tmp_path)), files) + "/data"])
    assert references(dialogue) == GOLD
