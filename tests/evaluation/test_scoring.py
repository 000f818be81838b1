import random

import pytest

from toqb_ray.analysis.intervals import Estimate, Proportion
from toqb_ray.checks.verdict import StatedSlot
from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.evaluation.answers import Prediction, from_text, from_values
from toqb_ray.evaluation.dataset import EvalSet
from toqb_ray.evaluation.examples import Examples
from toqb_ray.evaluation.gold import Gold
from toqb_ray.evaluation.scoring import score
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.tasks.dialogues.task import DialogueDomain

RULES = {
    "time": "time",
    "guests": "count",
    "place": "name",
    "dish": "items",
    "note": {"kind": "choice", "optional": True},
}
SET = EvalSet(DialogueDomain(name="d", slots=RULES), slot_names=[*RULES, "area"])
SLOTS = [("time", "15:00", True), ("guests", "2", True), ("place", "the alder", False)]
SLOTS += [("dish", "pad thai", True), ("dish", "spring rolls", True)]
GOLD = Gold(tuple(StatedSlot(*slot) for slot in SLOTS), unchecked=("mood",))
RIGHT = {"time": "15:00", "guests": "2", "dish": ["pad thai", "spring rolls"]}


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ({"time": "3 pm", "guests": "two", "dish": ["Spring Roll", "Pad Thai"]}, (4, 0, 0)),
        ({"guests": 2.0, "dish": "pad thai, spring rolls"}, (4, 0, 0)),
        ({"time": None, "Time ": "3pm"}, (4, 0, 0)),
        ({"time": ["3 pm", "15:00"]}, (4, 0, 0)),
        ({"place": "somewhere else", "note": "quiet", "mood": "glad", "area": "none"}, (4, 0, 0)),
        ({"time": "3 am"}, (3, 1, 1)),
        ({"time": ["15:00", "16:00"]}, (4, 1, 0)),
        ({"time": "15:00 or 16:00"}, (4, 1, 0)),
        ({"time": ""}, (3, 0, 1)),
        ({"area": "north"}, (4, 1, 0)),
        ({"dish": "pad thai"}, (3, 0, 1)),
        ({"guests": {"value": "12"}}, (3, 1, 1)),
    ],
)
def test_values_are_compared_by_their_kind_and_optional_slots_count_neither_way(change, counts):
    scored = score(GOLD, from_values(RIGHT | change), SET.rules, SET.slot_names)
    found = scored.differences
    assert (len(found.right), len(found.wrong), len(found.missed)) == counts
    assert scored.joint == scored.right == (counts == (4, 0, 0))


def test_slots_in_a_cell_may_have_non_breaking_spaces():
    assert from_values('{"time":\xa0"3\xa0pm"}') == Prediction((("time", "3 pm"),))


def test_no_answer_is_wrong_even_where_there_was_nothing_to_give():
    assert (score(Gold(), None, SET.rules).joint, score(Gold(), Prediction(()), SET.rules).joint) == (False, True)


@pytest.mark.parametrize(
    "text",
    [
        '{"intent": "book", "slots": {"time": "3 pm"}}',
        '<think>{"time": "4"}?</think>Here:\n```json\n{"intent": "book", "time": "3 pm", "area": null}\n``` Done {}',
        '{"intent": "book", "slots": [{"name": "time", "value": "3 pm"}]}',
    ],
)
def test_an_answer_is_read_however_a_model_wraps_it(text):
    assert from_text(text) == Prediction((("time", "3 pm"),), "book")


@pytest.mark.parametrize("text", ["", "At 3 pm.", '{"slots": {"time": "3 pm"}', '{"slots": "3 pm"}', '{"a":' * 5000])
def test_anything_else_is_no_answer(text):
    assert from_text(text) is None


def test_an_interval_on_independent_trials_is_wilsons():
    estimate, share = Estimate.of([(1, 1)] * 7 + [(0, 1)] * 3), Proportion.of(7, 10)
    assert (estimate.low, estimate.high) == pytest.approx((share.low, share.high), abs=1e-4)


@pytest.mark.parametrize("truth", [0.5, 0.9])
def test_intervals_hold_the_truth_95_times_in_100_when_a_dialogues_turns_go_together(truth):
    rng = random.Random(0)

    def sample():
        sizes = [rng.randint(1, 8) for _ in range(80)]
        return Estimate.of([(size * (rng.random() < truth), size) for size in sizes])

    assert 0.92 <= sum((one := sample()).low <= truth <= one.high for _ in range(1000)) / 1000 <= 0.98


def test_a_domains_example_with_no_slots_is_not_shown_to_the_assistant():
    plain = {"dialogue": [{"user": "A table at 3 pm."}], "query": "A table at 3 pm."}
    labelled = {"dialogue": [{"user": "A table at 4 pm."}], "query": "A table at 4 pm.", "slots": {"time": "4 pm"}}
    own = EvalSet(DialogueDomain(name="d", slots=RULES, examples=[plain, labelled]), slot_names=[*RULES])
    shown = (
        Examples(own, (), Retrieval(), None).for_queries().choose(Dialogue("q", (Turn("user", "A table at 5 pm."),)))
    )
    assert [shot.details for shot in shown] == [(("time", "4 pm"),)]
