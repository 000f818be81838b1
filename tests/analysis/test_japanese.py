import polars as pl
import pytest

from toqb_ray.analysis import stats
from toqb_ray.analysis.text.spacing import spaced_text
from toqb_ray.language import japanese

QUERIES = ["温泉が良い。朝食を探す。", "温泉が良い!朝食を探す", "温泉が近い。朝食を頼む。", "駅が近い。"]


@pytest.fixture(params=[True, False], ids=["with the extra", "without"])
def installed(request, monkeypatch):
    monkeypatch.setattr(japanese, "is_installed", lambda: request.param)
    spaced_text.cache_clear()
    yield request.param
    spaced_text.cache_clear()


def test_japanese_queries_have_words_sentences_and_duplicates(installed):
    found = stats.language(pl.DataFrame({"query": QUERIES}))
    assert found.sentences.distribution == [(1, 1), (2, 3)]
    assert (found.exact_duplicates, found.near_duplicates) == (0, 1)
    assert (found.openings[0], found.closings[0]) == (("温泉が良い", 0.5), ("朝食を探す", 0.6667))
    assert ("温泉 が", 3) in found.vocabulary.bigrams.top
    if installed:
        assert found.words.distribution == [(3, 1), (6, 3)]
        assert found.vocabulary.top_verbs[0] == ("探す", 2)


def test_an_english_query_with_a_japanese_word_is_counted_as_english(installed):
    found = stats.language(pl.DataFrame({"query": ["I'd like 寿司 for two, at 7:30."]}))
    assert (found.words.p50, found.vocabulary.tokens) == (7, 7)
