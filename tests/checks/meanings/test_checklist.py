import json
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
        ("2015", "2014", {"wrong_value", "invented"}),
        ("Heron", "Heron North", {"invented"}),
        ("action-adventure", "adventure", {"missing"}),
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


@pytest.mark.parametrize(
    ("domain", "meaning", "text", "call"),
    [
        (
            "viggo",
            "inform(name[Mirefall], genres[indie, puzzle], platforms[PC], has_mac_release[no])",
            "Mirefall is an indie puzzle game for PC. It is not on Mac.",
            {"name": "Mirefall", "genres": ["indie", "puzzle"], "platforms": ["PC"], "has_mac_release": False},
        ),
        (
            "home_automation",
            "set_brightness(room[attic], brightness[40 percent], time[7 pm])",
            "Set the attic lights to 40% at 7 pm.",
            {"room": "attic", "brightness": 40, "time": "19:00"},
        ),
        (
            "triples",
            "(Mirefall, star, Ada Renn), (Mirefall, star, Ilse), (Mirefall, seasons, 6), (Mirefall, run, 2 hours)",
            "Mirefall stars Ada Renn and Ilse. It has 6 seasons, and runs for 2 hours.",
            {"subject": "Mirefall", "star": ["Ada Renn", "Ilse"], "seasons": 6, "run": "2 hours"},
        ),
    ],
)
def test_the_gold_is_one_typed_call_with_evidence_in_the_meaning(domain, meaning, text, call):
    verdict, parsed = check(meaning, text, domain).without_inferred(), parse_meaning(meaning)
    assert (verdict.faults, verdict.verified_by) == ((), ("slots",))
    assert json.dumps(verdict.calls[0].as_json()) == json.dumps({"name": parsed.act or "describe", "arguments": call})
    quotes = [str(parsed)[one.evidence.start : one.evidence.end] for one in verdict.arguments]
    assert quotes == [slot.value for slot in verdict.slots]


def test_a_missing_value_is_in_the_gold_as_inferred_and_the_slots_are_not_verified():
    verdict = check(GAME, TEXT.replace(" by Heron", ""))
    assert ([one.slot for one in verdict.arguments if one.inferred], verdict.verified_by) == (["developer"], ())


def test_the_slots_are_not_verified_where_no_value_could_be_checked():
    verdict = check("request(specifier[baffling])", "Which game confused you the most?")
    assert (verdict.ok, verdict.verified_by) == (True, ())


@pytest.mark.parametrize(
    ("old", "new", "certain"),
    [
        ("2015", "2014", True),
        ("puzzle", "racing", True),
        ("on Linux.", "on Linux and", True),
        ("from 2015", "release_year[2015]", True),
        ("Linux.", "Linux. It is on PC and Mac, but not on Linux.", True),
        ("2015", "'15", False),
        ("action-adventure", "adventure", False),
        ("puzzle", "brain-teasing", False),
        ("puzzle", "puzzle RPG", False),
        ("but not on Linux", "and on Linux", False),
        ("good", "terrible", False),
        (".", "?", False),
    ],
)
def test_a_remarks_fault_is_certain_only_where_the_rules_settle_it(old, new, certain):
    verdict = check(GAME, TEXT.replace(old, new))
    assert (verdict.ok, verdict.refuted) == (False, certain)


@pytest.mark.parametrize(
    ("text", "certain"),
    [
        ("Set the attic lights to 50 percent at 7 pm.", True),
        ("Set the attic lights to 40 percent at 7 am.", True),
        ("Set the kitchen lights to 40 percent at 7 pm.", True),
        ("Set the attic lights to 40 percent at 7.", False),
        ("Set the loft lights to 40 percent at 7 pm.", False),
        ("I've set the attic lights to 40 percent at 7 pm.", False),
    ],
)
def test_a_requests_fault_is_certain_only_where_the_rules_settle_it(text, certain):
    verdict = check("set_brightness(room[attic], brightness[40 percent], time[7 pm])", text, "home_automation")
    assert (verdict.ok, verdict.refuted) == (False, certain)


def test_what_rules_cannot_tell_is_unchecked_and_not_realised():
    whole = check(GAME, TEXT.replace("a good", "a rather likeable"))
    assert [(one.slot, one.value) for one in whole.arguments if one.inferred] == [("rating", "good")]
    verdict = whole.without_inferred()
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
        ("Ilse Brandvold directed Night Ferry, which dates from May 5, 1987.", False, ("date",), 0.5),
        ("Ilse Brandvold directed Night Ferry, which dates from May 4, 1988.", False, ("date",), 0.5),
        ("Ilse Brandvold directed a film which dates from May 4, 1987.", False, ("subject",), 0),
        ("Ilse Brandvold directed Night Ferry in Oslo, on the date May 4, 1987.", False, (), 1),
    ],
)
def test_a_triple_needs_both_its_ends(text, ok, unchecked, accuracy):
    verdict = check(FACTS, text, "triples").without_inferred()
    assert (verdict.ok, verdict.unchecked, verdict.measures["semantic_accuracy"]) == (ok, unchecked, accuracy)


@pytest.mark.parametrize(
    "domain", ["viggo", "triples", "home_automation", "productivity", "navigation", "shopping", "health_fitness"]
)
def test_a_domains_examples_pass_its_checks(domain):
    assert [one.query for one in task(domain).domain.examples if not check(one.meaning, one.query, domain).ok] == []


def test_the_opposite_intent_does_not_pass():
    verdict = check("turn_on(device[fan])", "Turn off the fan.", "home_automation")
    assert {fault.kind for fault in verdict.faults} == {"wrong_act", "invented"}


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
    assert shares["certain faults in right"] == 0


@needs_corpora
def test_viggos_references_are_kept_and_changed_meanings_caught():
    shares = {kind: right / total for kind, (right, total) in measure(CORPORA / "viggo/valid.csv").items()}
    assert shares.pop("references kept") >= 0.94
    assert shares.pop("certain faults in references") <= 0.02
    assert shares.pop("certain faults in changed meanings") >= 0.15
    assert {kind: share for kind, share in shares.items() if share < 0.95} == {}
