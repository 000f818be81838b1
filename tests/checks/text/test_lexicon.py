from toqb_ray.checks.text.english import TURN
from toqb_ray.checks.text.lexicon import Memo, words_in


def test_words_are_found_between_any_spaces_and_turns():
    text = f"Two\tcabs,  at 5:30{TURN}Mail a@b.co\nok"
    assert words_in(text) == ["two", "cabs", ",", "at", "5:30", TURN, "mail", "a@b.co", "\n", "ok"]


def test_a_caller_may_change_its_words_without_changing_the_next_ones():
    words_in("taxi").append("please")
    assert words_in("taxi") == ["taxi"]


def test_a_memo_keeps_no_long_text():
    memo = Memo(len, 10)
    assert (memo["taxi"], memo["x" * 500]) == (4, 500)
    assert list(memo) == ["taxi"]
