"""Words that only reword what the user said, as "damaged" does "cracked"."""

from collections.abc import Iterable, Set

from toqb_ray.checks.english import term_of, terms_of, word_table


def _form(word: str) -> str:
    """A stem, but "won't" is not every "not"."""
    return word if word.endswith("n't") else term_of(word)


_ROWS = [(terms_of(words), set(map(_form, signs.split()))) for words, signs in word_table("implied").items()]
_SIGNS = {term: {sign for own, signs in _ROWS if term in own for sign in signs} for terms, _ in _ROWS for term in terms}


def is_implied(term: str, said: Iterable[str]) -> bool:
    return term in _SIGNS and not _SIGNS[term].isdisjoint(map(_form, said))


def reworded(terms: Set[str]) -> set[str]:
    """The user's terms that these may stand for."""
    return {sign for term in _SIGNS.keys() & terms for sign in _SIGNS[term]}
