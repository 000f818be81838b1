from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bench.meanings import measure, measure_requests
from tests.support.product import CORPORA, needs_corpora
from toqb_ray.corpora.meanings import parse_meaning
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for

GAME = (
    "inform(name[Stonewake 2], release_year[2015], developer[Heron Software], rating[good], "
    "genres[action-adventure, puzzle], platforms[PC], has_linux_release[no], has_mac_release[yes])"
)
TEXT = "Stonewake 2 is a good action-adventure puzzle game from 2015 by Heron. It is on PC and Mac, but not on Linux."
FACTS = "(Night Ferry, director, Ilse Brandvold), (Night Ferry, date, 1987-05-04)"


@cache
def task(domain):
    return task_for(load_domain(domain))


def check(meaning, text, domain="viggo"):
    return task(domain).prepare(parse_meaning(meaning).record()).check(text, False)


def test_a_faithful_text_carries_its_act_slots_and_measures():
    verdict = check(GAME, f'"{TEXT}"')
    assert (verdict.query, verdict.faults, verdict.intent, verdict.unchecked) == (TEXT, (), "inform", ())
    assert [slot.value for slot in verdict.slots if slot.name == "genres"] == ["action-adventure", "puzzle"]
    assert verdict.measures == {"semantic_accuracy": 1, "added_specifics": 0, "repetition": 0, "unasked_question": 0}


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ("Stonewake 2", "Stonewake 3", {"missing", "invented"}),
        ("Stonewake 2", "Stonewake 2: The Return", {"invented"}),
        ("2015", "2014", {"missing", "invented"}),
        ("Heron", "Heron North", {"invented"}),
        ("action-adventure", "adventure", {"wrong_value"}),
        ("puzzle", "puzzle RPG", {"invented"}),
        ("on PC and Mac", "on Mac and Steam", {"missing", "invented"}),
        ("but not on Linux", "and on Linux", {"negation"}),
        ("It is on PC and Mac, but", "It is on PC. It has no Mac release, and is", {"negation"}),
        ("is on PC and Mac", "is not available on PC. It is on Mac", {"negation"}),
        ("good", "terrible", {"wrong_value"}),
        ("Stonewake 2 is a", "Games by Stonewake 2 are a", {"swapped"}),
        ("by Heron", "by Heron and dunlin works", {"leaked"}),
        ("Linux.", "Linux. It is on PC and Mac, but not on Linux.", {"repeated"}),
        (".", "?", {"wrong_act"}),
        ("on Linux.", "on Linux and", {"cut_off"}),
        ("from 2015", "release_year[2015]", {"not_a_request"}),
    ],
)
def test_a_fault_is_named_by_its_kind(old, new, kinds):
    assert {fault.kind for fault in check(GAME, TEXT.replace(old, new)).faults} == kinds


def test_what_rules_cannot_tell_is_unchecked_and_not_realised():
    verdict = check(GAME, TEXT.replace("a good", "a rather likeable"))
    assert (verdict.ok, verdict.unchecked, verdict.measures["semantic_accuracy"]) == (True, ("rating",), 7 / 8)
    assert "rating" not in {slot.name for slot in verdict.slots}


def test_an_unasked_question_is_measured_and_ranks_lower():
    verdict = check(GAME, f"{TEXT} Have you tried it?")
    assert (verdict.ok, verdict.measures["unasked_question"], verdict.coverage) == (True, 1, 0.5)


def test_a_question_about_an_attribute_must_name_it_and_may_offer_values():
    assert check("request_attribute(platforms[])", "Are you more of a PC or an Xbox person?").ok
    assert not check("request_attribute(platforms[])", "Which genre do you like best?").ok
    assert not check("request_attribute(platforms[])", "I like every platform.").ok


@pytest.mark.parametrize(
    ("text", "ok", "unchecked", "accuracy"),
    [
        ("Ilse Brandvold directed Night Ferry, which dates from the 4th of May, 1987.", True, (), 1),
        ("Ilse Brandvold made Night Ferry, which dates from May 4, 1987.", True, ("director",), 0.5),
        ("Ilse Brandvold directed Night Ferry, which dates from May 5, 1987.", False, (), 0.5),
        ("Ilse Brandvold directed a film which dates from May 4, 1987.", False, (), 0),
        ("Ilse Brandvold directed Night Ferry in Oslo, on the date May 4, 1987.", False, (), 1),
    ],
)
def test_a_triple_needs_both_its_ends(text, ok, unchecked, accuracy):
    verdict = check(FACTS, text, "triples")
    assert (verdict.ok, verdict.unchecked, verdict.measures["semantic_accuracy"]) == (ok, unchecked, accuracy)


def test_the_opposite_intent_does_not_pass():
    verdict = check("turn_on(device[fan])", "Turn off the fan.", "home_automation")
    assert {fault.kind for fault in verdict.faults} == {"wrong_act"}


@given(st.lists(st.sampled_from([*TEXT.split(), "turn", "on", "fan", "7", "pm", "?", "\n"]) | st.text(max_size=4)))
def test_any_text_gets_a_verdict_and_passes_only_with_the_values(words):
    text = " ".join(words)
    assert not check(GAME, text).ok or "2015" in text
    assert not check("turn_on(device[fan], time[7 pm])", text, "home_automation").ok or "fan" in text


@pytest.mark.parametrize(("name", "kept", "caught"), [("requests", 0.95, 0.99), ("later_requests", 0.88, 0.97)])
def test_right_requests_are_kept_and_wrong_ones_caught(name, kept, caught):
    shares = {
        label: right / total
        for label, (right, total) in measure_requests(Path(__file__).with_name(f"{name}.yaml")).items()
    }
    assert shares["right"] >= kept
    assert shares["wrong"] >= caught


@needs_corpora
def test_viggos_references_are_kept_and_changed_meanings_caught():
    shares = {kind: right / total for kind, (right, total) in measure(CORPORA / "viggo/valid.csv").items()}
    assert shares.pop("references kept") >= 0.9
    assert shares.pop("yes and no: exchanged") >= 0.9
    assert {kind: share for kind, share in shares.items() if share < 0.95} == {}
