import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toqb_ray.language import japanese
from toqb_ray.language.rouge import rouge
from toqb_ray.language.script import is_japanese
from toqb_ray.language.sentences import sentence_ends, sentences_in


@pytest.mark.parametrize(
    "sentences",
    [
        ["Meet Dr. Pepper at 5 p.m. by St. John's.", "Is it 4.5 stars?", "yes\n", "ok"],
        ["はい。", "7月5日です!", "2名です。", "高いですか?", "WiFiは?"],
    ],
)
def test_sentences_are_split_as_a_reader_would(sentences):
    text = ("" if is_japanese(sentences[0]) else " ").join(sentences).replace("\n ", "\n")
    assert sentences_in(text) == [sentence.strip() for sentence in sentences]


@settings(derandomize=True, deadline=None)
@given(st.text("aB1 .?!\n\r\"'()。あ宿「」😀\u3000"))
def test_splitting_loses_nothing(text):
    ends = sentence_ends(text)
    assert ends == sorted(ends) and ends[-1] == len(text)


def test_a_foreign_word_does_not_change_the_language():
    assert is_japanese("Wi-Fiのある宿") and is_japanese("2名") and not is_japanese("I want 寿司 for two")


def test_a_text_past_the_tokenisers_limit_is_read_whole():
    assert "".join(japanese.tokens("宿を探す。" * 5000)) == "宿を探す。" * 5000


def test_rouge_counts_words_in_either_language_against_the_best_reference():
    expected = {"rouge_1": 0.75, "rouge_2": 0.3333, "rouge_l": 0.75}
    assert rouge("I want a café.", ["No.", "I need a café"]) == expected
    assert rouge("宿が２つ", ["部屋が2つ。"]) == expected | {"rouge_2": 0.6667}
