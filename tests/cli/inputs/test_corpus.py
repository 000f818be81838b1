import json

import pytest

from tests.support.product import CORPORA, needs_corpora
from tests.support.rides import Ride
from toqb_ray.cli.main import main


@pytest.fixture
def corpus(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["corpus", *map(str, words)]), *capsys.readouterr())


def test_it_counts_what_is_there_and_what_is_skipped(corpus, tmp_path):
    (tmp_path / "a.csv").write_text("chat_id,role,text,service\n1,user,a,tea\n2,user,b,tea\n2,bot,c,\n2,user,d,\n3,,e,")
    (tmp_path / "prices.csv").write_text("item,price")
    code, printed, notices = corpus(".", "--json")
    found = json.loads(printed)
    assert (code, "prices.csv" in notices, found["reasons"][0]["id"]) == (0, True, "3")
    expected = {"format": "table", "dialogues": 2, "turns": 4, "user_turns": 3, "services": {"tea": 2}, "skipped": 1}
    assert found.items() >= (expected | {"turns_mean": 2, "turns_deviation": 1.4142}).items()


def test_it_lists_services_with_their_slots(corpus, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([Ride.numbered(1).record("SNG1.json")]))
    _, printed, _ = corpus("a.json")
    assert "multiwoz22" in printed
    assert "taxi-destination" in printed


def test_a_domain_lends_its_names(corpus, tmp_path):
    (tmp_path / "a.csv").write_text("chat_id,role,text\n1,no,Tea")
    (tmp_path / "ours.yaml").write_text("table: {user: no}")
    code, _, message = corpus("a.csv")
    assert (code, "'no'" in message, "table:" in message) == (2, True, True)
    assert json.loads(corpus("a.csv", "--domain", "ours.yaml", "--json")[1])["user_turns"] == 1


def test_a_folder_with_no_dialogues_is_a_mistake(corpus, tmp_path):
    (tmp_path / "prices.csv").write_text("item,price")
    code, _, message = corpus(".")
    assert (code, "its columns are item, price" in message) == (2, True)


@needs_corpora
def test_it_gives_the_papers_figures_for_food(corpus):
    _, printed, _ = corpus(CORPORA / "taskmaster2/food-ordering.json")
    assert "1,050" in printed
    assert "13.3 ± 4.21" in printed


def test_it_shows_dialogues_as_they_were_understood(corpus, tmp_path):
    messages = [
        {"role": "user", "content": "Tea\nat two\x1b"},
        {"role": "assistant", "tool_calls": [{"name": "order", "args": {"at": 2}}]},
    ]
    (tmp_path / "a.json").write_text(
        json.dumps([{"id": name, "date": "2027-03-04", "messages": messages} for name in "ab"])
    )
    shown = corpus("a.json", "--show", 1)[1].partition("\n\na, ")[2]
    assert shown == '2027-03-04\n  user    Tea\n          at two\ufffd\n  call    order {"at":2}\n'
    (_, second) = json.loads(corpus("a.json", "--show", 5, "--json")[1])["shown"]
    assert (second["date"], second["turns"][0]["calls"]) == ("2027-03-04", [{"name": "order", "arguments": {"at": 2}}])


def test_its_flags_filter_rows(corpus, tmp_path):
    (tmp_path / "a.csv").write_text("chat_id,role,text,Sent via\n1,user,a,chat\n2,user,b,fax\n3,user,c,post")
    assert (
        json.loads(corpus("a.csv", "--table", "drop.Sent via=fax", "drop.Sent via=post", "--json")[1])["dialogues"] == 1
    )
