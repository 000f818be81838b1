"""Logs with tool calls, under the domain that is drafted from them."""

import json

import pytest

from tests.support.dialogues import gold
from toqb_ray.cli.main import main
from toqb_ray.corpora.files import read_all
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for

TEAS = {"items": [{"name": "tea", "size": "large", "qty": 2}, {"name": "cookie", "size": "large", "qty": 2}]}
TABLE = {"restaurant": "Legume", "party_size": 4, "time": "19:00"}
ASKED = "A table at Legume for 4 at 7pm."


@pytest.fixture
def logged(tmp_path, monkeypatch):
    """Takes what the user says and the calls that follow, in turn."""
    monkeypatch.chdir(tmp_path)

    def message(step):
        if isinstance(step, str):
            return {"role": "user", "content": step}
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        return {"role": "assistant", "content": "Done.", "tool_calls": [{"function": function}]}

    def logged(*steps):
        (tmp_path / "log.jsonl").write_text(json.dumps({"messages": list(map(message, steps))}))
        assert main(["domain", "new", "own", "--input", "log.jsonl"]) == 0
        return task_for(load_domain("own.yaml")).prepare(*read_all(["log.jsonl"]))

    return logged


@pytest.mark.parametrize(
    ("steps", "query", "calls"),
    [
        (["2 large teas and 2 large cookies", ("order", TEAS)], "I'd like 2 large teas and 2 large cookies.", [TEAS]),
        ([ASKED, ("book", TABLE)], "Book Legume for four people at 7 pm.", [TABLE]),
        ([ASKED, ("book_table", TABLE | {"outdoor": False})], "Book a table at Legume for 4 at 7pm.", [TABLE]),
        (["Move $1,250.50", ("pay", {"amount": 1250.5})], "Please move $1,250.50.", [{"amount": 1250.5}]),
        (
            [ASKED, ("book", TABLE), "Actually make it 8pm", ("book", {"time": "20:00"})],
            "Book Legume for 4 at 8pm.",
            [TABLE | {"time": "20:00"}],
        ),
        (
            ["Set it to 21", ("set", {"degrees": 21}), "Also use eco mode", ("set", {"mode": "eco"})],
            "Set it to 21 and use eco mode.",
            [{"degrees": 21}, {"mode": "eco"}],
        ),
    ],
)
def test_the_gold_is_all_that_the_query_states(logged, steps, query, calls):
    verdict = logged(*steps).check(query).without_inferred()
    assert (verdict.faults, [call["arguments"] for call in gold(verdict)]) == ((), calls)


def test_what_the_log_has_and_the_query_lacks_is_not_put_to_the_judge_as_gold(logged):
    item = logged(ASKED, ("book", TABLE | {"party_size": 2, "time": "07:00"}))
    verdict = item.check("Book Legume for 4 at 7pm.")
    assert (gold(verdict)[0]["arguments"], verdict.unchecked) == (
        {"restaurant": "Legume"},
        ("book.party_size", "book.time"),
    )
    mended = item.with_gold(verdict, [("book", TABLE)])
    assert (mended.faults, gold(mended)[0]["arguments"], mended.unchecked) == ((), TABLE, ())


def test_a_time_that_was_corrected_after_the_last_call_does_not_pass(logged):
    assert not logged(ASKED, ("book", TABLE), "Sorry, I meant 9pm").check("Book Legume for 4 at 7pm.").ok


def test_an_edit_in_review_keeps_the_stored_gold_that_it_states_and_no_empty_call(logged):
    item = logged(ASKED, ("book", {"restaurant": "Legume"}), "Also the weather in Oslo?", ("weather", {"city": "Oslo"}))
    verdict = item.check_against("Please book Legume for 4 at 7pm.", [("book", TABLE), ("weather", {"city": "Oslo"})])
    assert gold(verdict) == [{"name": "book", "arguments": TABLE}]
