import json
from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.product import CORPORA, needs_corpora
from toqb_ray.analysis import stats
from toqb_ray.analysis.intervals import Estimate, Proportion, paired_p
from toqb_ray.analysis.text import vocabulary
from toqb_ray.cli.main import main
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.manifest import DomainSummary, Manifest
from toqb_ray.store.objects.memory import MemoryStore
from toqb_ray.store.tables.parquet import SCHEMAS, write_part


def language(*queries):
    return stats.language(pl.DataFrame({"query": queries}))


def stats_of(source, capsys):
    assert main(["stats", str(source), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("A taxi to St. John's and a Dr. Pepper at 3.30 p.m. please", 1),
        ('Hi! Is it "open?" I leave at 5 p.m. Thank you.', 4),
        ("駅までお願いします。三時です。", 2),
        ("?", 1),
    ],
)
def test_sentences_are_counted_as_a_reader_would(query, count):
    assert language(query).sentences.p50 == count


@given(
    st.lists(st.lists(st.sampled_from(["tea", "pot", "cup", "I'd", "7", "né"]), max_size=40), min_size=1, max_size=9)
)
def test_the_counts_agree_with_plain_counting(queries):
    found = vocabulary.survey(pl.DataFrame({"query": [", ".join(words) for words in queries]}))
    queries = [[word.lower() for word in words] for words in queries]
    words = [word for query in queries for word in query]
    assert (found.tokens, dict(found.top_words)) == (len(words), Counter(word for word in words if word != "7"))
    for n, grams in [(2, found.bigrams), (3, found.trigrams)]:
        counts = Counter(" ".join(query[at : at + n]) for query in queries for at in range(len(query) - n + 1))
        assert grams.distinct == len(counts)
        assert [count for _, count in grams.top] == [count for _, count in counts.most_common(20)]
        assert all(counts[gram] == count for gram, count in grams.top)
        assert grams.seen_once == pytest.approx(list(counts.values()).count(1) / max(len(counts), 1), abs=1e-4)
    segments = [len(set(words[at : at + 50])) / 50 for at in range(0, len(words) - 49, 50)]
    assert found.msttr == (pytest.approx(sum(segments) / len(segments), abs=1e-4) if segments else None)


def test_only_padding_makes_a_near_duplicate():
    same = [
        "I need a taxi from Elm to Oak at 5.",
        "I need a taxi from Elm to Oak at 5.",
        "Please book me a TAXI from Elm to Oak, at 5. Thanks!",
    ]
    different = [
        "I need a taxi from Oak to Elm at 5.",
        "I need a taxi from Elm to Oak at 6.",
        "I need no taxi from Elm to Oak at 5.",
    ]
    found = language(*same, *different)
    assert (found.exact_duplicates, found.near_duplicates) == (1, 2)


def test_patterns_and_parts_of_speech_come_from_the_data():
    found = language(
        *(f"I want to order {dish}. Cheers, {name}." for dish, name in ["ax", "by", "cz"]), "Take my order now"
    )
    assert (found.openings, found.closings) == ([("I want to order", 0.75)], [("Cheers,", 1.0)])
    assert (dict(found.vocabulary.top_verbs)["order"], dict(found.vocabulary.top_nouns)["order"]) == (3, 1)


def test_intervals_and_the_paired_test_match_known_values():
    some, none = Proportion.of(81, 263), Proportion.of(0, 20)
    assert (some.low, some.high, none.high) == pytest.approx((0.2553, 0.3662, 0.1611), abs=5e-5)
    assert (paired_p(0, 0), paired_p(1, 9), paired_p(5000, 5000)) == pytest.approx((1, 22 / 1024, 1))


def test_samples_are_pooled_by_the_sizes_of_their_populations():
    pooled = Estimate.of_strata(
        [(Proportion.of(0, 100), 9900), (Proportion.of(50, 100), 100), (Proportion.of(0, 0), 5000)]
    )
    assert (pooled.value, pooled.high) == pytest.approx((0.005, 0.0452), abs=1e-3)
    assert str(Estimate.of_strata([(Proportion.of(3, 20), 500)])) == str(Proportion.of(3, 20))
    assert {str(Estimate.of([])), str(Estimate.of_strata([])), str(Proportion.of(0, 0))} == {"none"}


def test_a_query_counts_for_each_intent_that_it_calls():
    def row(*names):
        calls = [{"name": name, "arguments": {"name": [name, 1]}} for name in names]
        return {"intent": names[-1] if names else None, "calls": json.dumps(calls)}

    rows = [row("find", "book"), row("book", "book"), row("book"), row(), {"intent": None, "calls": None}]
    part = write_part(store := MemoryStore(), "queries", "inn", 0, pl.DataFrame(rows, SCHEMAS["queries"]))
    domain = DomainSummary(files=[part], definition={"tools": [{"name": "book"}, {"name": "cancel"}]})
    found = stats.intents(Dataset(store, Manifest(domains={"inn": domain})), "inn")
    assert found == stats.Intents({"book": 3, "find": 1}, 2, ["cancel"])


def test_an_output_also_tells_its_yield_faults_and_cost(finished, capsys):
    found = stats_of(finished, capsys)["taxi_single"]
    made = found["generation"]
    assert (found["count"], made["passed"]["trials"], sum(made["by_attempt"].values())) == (37, 40, 37)
    assert made["faults"]["missing"] > 3
    assert made["tokens"] / 1e6 < made["usd"] == pytest.approx(37 * made["usd_a_query"])
    assert main(["stats", str(finished)]) == 0


# Section 5.1 and Table 3 of the ToQB paper.
PAPER = {
    "food": ("order_food", [118, 143, 175, 214, 252], [23, 27, 33, 40, 48], "i like would to order and for a of one"),
    "taxi_s": (
        "call_taxi_singletask",
        [91, 112, 137, 165, 198],
        [18, 21, 27, 33, 38],
        "to i taxi the from would a like",
    ),
    "taxi_m": (
        "call_taxi_multitask",
        [226, 263, 312, 368, 419],
        [44, 52, 61, 71, 82],
        "the i to a for would like and in",
    ),
}


@needs_corpora
@pytest.mark.parametrize("suffix", ["json", "csv"])
@pytest.mark.parametrize("name", PAPER)
def test_the_published_files_give_the_papers_figures(name, suffix, capsys):
    label, characters, words, head = PAPER[name]
    found = stats_of(CORPORA / f"toqb-2023/toqb_2023_{name}.{suffix}", capsys)[label]
    for measure, published in [("characters", characters), ("words", words)]:
        assert [found[measure][f"p{share}"] for share in (10, 25, 50, 75, 90)] == pytest.approx(published, abs=3)
    ours, theirs = [word for word, _ in found["vocabulary"]["top_words"]], head.split()
    assert (ours[:3], set(ours[: len(theirs)])) == (theirs[:3], set(theirs))
