"""The rules' floors, with no model, on sets of model-labelled queries."""

import json
from collections import Counter

import pytest

from tests.bench.faithfulness import measure, tally
from tests.support.product import CORPORA, needs_corpora

pytestmark = needs_corpora


def counts_of(name):
    rows = [json.loads(line) for line in (CORPORA / f"faithfulness/{name}.jsonl").read_bytes().splitlines()]
    return tally(measure(name, rows))


@pytest.mark.parametrize("name", ["taxi_single", "taxi_multi", "food"])
def test_on_the_papers_domains_faithful_queries_are_kept_and_faulty_ones_caught(name):
    counts = counts_of(name)
    assert counts["right", "agreed"] >= 0.80 * counts["right"]
    assert counts["wrong", "agreed"] >= 0.88 * counts["wrong"]
    assert counts["right", "certain"] <= 0.01 * counts["right"]


def test_elsewhere_a_certain_fault_is_rare_in_right_queries_and_common_in_wrong_ones():
    counts = sum(map(counts_of, ["sgd_test", "sgd_dev", "abcd", "star", "tm3"]), Counter())
    assert (counts["right"], counts["wrong"]) == (126, 166)
    assert counts["right", "certain"] <= 0.02 * counts["right"]
    assert counts["wrong", "certain"] >= 0.25 * counts["wrong"]
