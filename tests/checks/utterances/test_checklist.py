"""The checks of a sentence's description. Every text here is model-written."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bench.utterances import asdc_outcomes, copy_baseline, english_outcomes
from tests.support.product import needs_corpora
from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.task import Skip

INN = "There are inns where you can enjoy dinner by the river.", "Sounds good, but expensive?"
TIME = "When should the coach leave?", "After 9:15, from Ely to Diss, for two people and 3 nights."
OFFER = "Shall I book the Alder for 4?", "Yes, please."
REFUSAL = "Shall I book the Alder for 4?", "No thanks."
ORDER = "What do you want on the pizza?", "Olives, but no onions."
WHOSE = "The Alder is in the north.", "What 's the phone number ?"
FALLS = "滝が見える宿はいかがでしょうか?", "それでお願いします。"
STAY = "ご予定をお聞かせください。", "こども二人と３泊で、朝食はいりません。予算は2万円以内です。"

CASES = [
    (INN, "I want an inn where I can enjoy dinner by the river. I want to know whether the inn is expensive.", None),
    (INN, "Description:\n- The inn by the river sounds good.\n- Is the inn by the river expensive?", None),
    (INN, "The inn by the river is expensive.", "wrong_act"),
    (INN, "I want to know if it is expensive.", "dangling"),
    (INN, "I want to know if the Larkspur Inn is expensive.", "leaked"),
    (INN, "I want to know if the inn by the sea is expensive.", "invented"),
    (INN, "Is the inn expensive? Is the inn expensive?", "repeated"),
    (TIME, "I want the coach from Ely to Diss after 09:15 for 2 people and three nights.", None),
    (TIME, "I want the coach from Ely to Diss after 9:50 for 2 people and 3 nights.", "wrong_value"),
    (TIME, "I want the coach from Ely to Diss by 9:15 for 2 people and 3 nights.", "wrong_value"),
    (TIME, "I want the coach from Ely to Diss after 9:15 for 3 people and 2 nights.", "wrong_value"),
    (TIME, "I want the coach from Diss to Ely after 9:15 for 2 people and 3 nights.", "swapped"),
    (TIME, "I want the coach from Ely to arrive at Diss after 9:15 for 2 people and 3 nights.", "swapped"),
    (TIME, "I want the coach to Diss after 9:15 for 2 people and 3 nights.", "missing"),
    (OFFER, "I want to book the Alder for four.", None),
    (OFFER, "I want to book the Alder.", "missing"),
    (OFFER, "I do not want to book the Alder.", "negation"),
    (OFFER, "I am not sure that I want the Alder.", "negation"),
    (OFFER, "I want to make the booking.", "dangling"),
    (OFFER, "I want the Alder. Yes, please!", "dangling"),
    (OFFER, "The user wants to book the Alder.", "not_a_request"),
    (OFFER, "I recommend the Alder.", "not_a_request"),
    (OFFER, "NOTHING", "missing"),
    (REFUSAL, "I don't want to book the Alder.", None),
    (REFUSAL, "I want to book the Alder.", "negation"),
    (REFUSAL, "Nothing.", "missing"),
    (ORDER, "I want olives on the pizza. I do not want onions on the pizza.", None),
    (ORDER, "I want olives and onions on the pizza.", "negation"),
    (ORDER, "I want onions on the pizza, but no olives.", "negation"),
    (WHOSE, "I'd like the telephone number of the Alder.", None),
    (WHOSE, "I want to know the phone number.", "dangling"),
    (WHOSE, "I want to know the address of the Alder.", "missing"),
    (("", "Hi, can you tell me about places to go in town?"), "NOTHING", "missing"),
    (("Please confirm: 2 tickets to Diss.", "That is correct."), "NOTHING", "missing"),
    (("Which area?", "I don't care."), "NOTHING", "missing"),
    (("Which area?", "I don't care."), "I don't care about the area.", None),
    (("Which area?", "I don't care."), "I don't care.", "dangling"),
    (("The Alder is cheap.", "I will choose that."), "I will choose that.", "dangling"),
    (("The coach is at 9:15.", "Will the coach be full?"), "The coach will be full.", "wrong_act"),
    (("The parcel has been sent.", "Okay."), "NOTHING", None),
    (("Train TR1873 is next.", "Book it."), "I want to book train TR1878.", "invented"),
    (FALLS, "滝が見える宿を探してほしい。", None),
    (FALLS, "【customer】が滝の見える宿を希望する。", None),
    (FALLS, "その宿を探してほしい。", "dangling"),
    (FALLS, "日光の滝が見える宿を探してほしい。", "invented"),
    (FALLS, "滝が見える宿は探してほしくない。", "negation"),
    (FALLS, "I want an inn with a waterfall.", "invented"),
    (FALLS, "NOTHING", "missing"),
    (STAY, "子供2名と三泊する。朝食は不要だ。予算は20,000円以内だ。", None),
    (STAY, "子供3名と2泊する。朝食は不要だ。予算は2万円以内だ。", "wrong_value"),
    (STAY, "子供2名と3泊する。朝食は不要だ。予算は2万円以上だ。", "wrong_value"),
    (STAY, "子供2名と3泊する。朝食は必要だ。予算は2万円以内だ。", "negation"),
]


@cache
def prepared(before, sentence):
    turns = (*[Turn("system", before)] * bool(before), Turn("user", sentence))
    return task_for(load_domain("utterances")).prepare(Dialogue("d", turns))


@pytest.mark.parametrize(("source", "text", "kind"), CASES)
def test_a_description_gets_its_fault(source, text, kind):
    kinds = [fault.kind for fault in prepared(*source).check(text, False).faults]
    assert kind in kinds if kind else not kinds


@pytest.mark.parametrize(
    ("source", "text", "certain"),
    [
        (TIME, "I want the coach from Ely to Diss after 9:50 for 2 people and 3 nights.", True),
        (TIME, "I want the coach from Diss to Ely after 9:15 for 2 people and 3 nights.", True),
        (TIME, "I want the coach from Ely to Diss after 9:15 for 2 people and", True),
        (TIME, "I want the coach from Ely to Diss after 9:15 for a couple of friends.", False),
        (INN, "Is the inn expensive? Is the inn expensive?", True),
        (INN, "I want to know if it is expensive.", False),
        (INN, "The inn by the river is expensive.", False),
        (INN, "I want to know if the inn by the sea is expensive.", False),
        (OFFER, "The user wants to book the Alder.", True),
        (OFFER, "NOTHING", True),
        (OFFER, "I do not want to book the Alder.", False),
        (STAY, "子供2名と4泊する。朝食は不要だ。予算は2万円以内だ。", True),
        (STAY, "子供2名と3泊する。朝食は不要だ。予算は2万円以上だ。", True),
        (STAY, "子供2名と3泊する。朝食は必要だ。予算は2万円以内だ。", False),
        (("How many?", "I am booking for 2 people, and then 3 people more."), "I am booking for 5 people.", False),
    ],
)
def test_a_fault_is_certain_only_where_the_rules_settle_it(source, text, certain):
    verdict = prepared(*source).check(text, False)
    assert (verdict.ok, verdict.refuted) == (False, certain)


def test_the_turns_are_verified_only_where_they_showed_no_fault():
    texts = "I want to book the Alder for four.", "I want to book the Alder for five."
    assert [prepared(*OFFER).check(text, False).verified_by for text in texts] == [("turns",), ()]


@pytest.mark.parametrize(
    ("before", "sentence", "skipped"),
    [
        ("", "Good morning!", True),
        ("It is booked. Anything else?", "No, that is all for today.", True),
        ("The taxi is a red Skoda.", "Great, thanks!", True),
        ("", "Yes.", True),
        ("他にご希望はございますか?", "ありがとうございます。", True),
        ("When?", "Today.", False),
        ("The kayak is free.", "Thanks, I need it today.", False),
        ("The kayak is free.", "Right now.", False),
        ("When?", "Morning, please.", False),
        ("Do you want parking?", "No, thank you.", False),
        ("Please confirm: a table at Quillon.", "Yes, thanks.", False),
        ("Quillon is nearby.", "Thanks, that sounds good.", False),
        ("The address or the phone number?", "The address.", False),
        ("和室でよろしいですか?", "はい。", False),
    ],
)
def test_only_a_sentence_with_nothing_in_it_is_skipped(before, sentence, skipped):
    assert isinstance(prepared(before, sentence), Skip) == skipped


PIECES = "no not yes it that there one 1 2 3rd 9:15 a from to Ely ? . , ' \n \x00 ² ٣ 宿 それ ない 二人 万 。"
TEXTS = st.lists(st.sampled_from(PIECES.split(" ")), max_size=8).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, TEXTS, TEXTS)
def test_no_text_breaks_the_checks_and_a_new_name_never_passes(before, sentence, text):
    if not isinstance(item := prepared(before, sentence), Skip):
        assert not item.check(text, True).ok
        item.check(text, False)
        assert not item.check(f"{text} in Zanzibar.", False).ok


@needs_corpora
def test_copying_the_source_scores_as_in_the_paper():
    assert list(copy_baseline(["test"]).values()) == pytest.approx([0.565, 0.457, 0.558], abs=0.03)


@needs_corpora
@pytest.mark.parametrize("measure", [lambda: asdc_outcomes(["dev"]), lambda: english_outcomes("tuning")])
def test_right_descriptions_of_real_sentences_are_kept_and_wrong_ones_caught(measure):
    for name, rights in measure().items():
        assert sum(rights) >= (0.8 if "kept" in name else 0.98 if "certain" in name else 0.88) * len(rights), name
