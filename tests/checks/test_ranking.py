from itertools import permutations

from toqb_ray.checks.ranking import order_for_judge, rank
from toqb_ray.checks.verdict import Fault, Verdict

FAULT = Fault("missing", "")
BEST_FIRST = [
    (Verdict("a longer one, with all", coverage=1), -2.0),
    (Verdict("a short one, too", coverage=0), -0.1),
    (Verdict("a brief one, too", coverage=0), -0.5),
    (Verdict("a terse one, too", coverage=0), -0.5),
    (Verdict("a much longer one, that has none", coverage=0), None),
    (Verdict("a long one with one fault", (FAULT,), coverage=0), float("-inf")),
    (Verdict("two", (FAULT, FAULT), coverage=1), float("nan")),
]


def test_passing_comes_first_then_coverage_concision_likelihood_and_text_in_any_input_order():
    for shuffled in permutations(BEST_FIRST):
        verdicts, logprobs = zip(*shuffled, strict=True)
        assert [verdicts[index] for index, _ in rank(verdicts, logprobs)] == [verdict for verdict, _ in BEST_FIRST]


def test_scores_fall_from_one_to_zero_and_passing_ones_have_at_least_a_half():
    scores = [score for _, score in rank(*zip(*BEST_FIRST, strict=True))]
    assert scores == sorted(scores, reverse=True)
    assert 1 >= scores[0] > scores[4] >= 0.5 > scores[5] > scores[6] > 0


def test_no_candidates_rank_as_none():
    assert rank([], []) == []


def test_the_judge_gets_the_natural_query_before_one_that_repeats_the_user_or_lacks_a_value():
    natural = Verdict("Please reserve flight 947 for me, under the name Angela.", (Fault("invented", ""),))
    pasted = Verdict("It's Angela. Get my flight booked, stupid. 947. Duh.")
    lacking = Verdict("Please book my flight for Angela.", (FAULT,))
    assert order_for_judge([pasted, lacking, natural], [None] * 3)[0] == 2
