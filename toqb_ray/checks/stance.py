"""Does a query turn the user's own words into their opposite, where no slot holds them?"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from toqb_ray.checks.english import ARTICLES, COMMON, PUNCTUATION, SENTENCE_ENDS, listed, term_of, terms_of, word_table
from toqb_ray.checks.polarity import NEGATORS, UNDOING, is_asked_about
from toqb_ray.checks.profile import Profile
from toqb_ray.checks.questions import Questions
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.verdict import Fault
from toqb_ray.checks.wishes import Wish

_PASSED_OVER = ARTICLES | listed("passed_over", "stance")
_VERBS = listed("verbs", "stance")
_HEDGES = listed("hedges", "stance")
_AFTERTHOUGHTS = UNDOING | listed("afterthoughts", "stance")
_SWITCHED = listed("switched", "stance")
_PARTICLES = {"on": "off", "off": "on", "in": "out", "out": "in", "up": "down", "down": "up"}
_OPPOSITES = {
    term_of(one): term_of(other) for pair in word_table("opposites").items() for one, other in (pair, pair[::-1])
}
_CUES = _SWITCHED | _OPPOSITES.keys()
_PRONOUNS = terms_of("it them this that")
_CLAUSE_ENDS = PUNCTUATION | {"but"}


class Stance:
    def __init__(self, said: Reading, wishes: Sequence[Wish], questions: Questions, profile: Profile) -> None:
        self._said = said
        self._wishes = wishes
        self._questions = questions
        self._profile = profile

    def faults(self, query: Reading) -> Iterator[Fault]:
        if query.negated:
            yield from self._added(query)
        for term, word in self._denied.items():
            if self._only_affirms(query, term):
                yield Fault("negation", f'The user said "{word}", and the query says the opposite.')
        yield from self._reversed(query)

    def _added(self, query: Reading) -> Iterator[Fault]:
        for start, at in self._denials(query):
            term = query.terms[at]
            if not any(map(query.affirms, query.positions(term))) or term not in COMMON:
                source = self._said if term in self._said.terms else self._questions.accepted
                if self._only_affirms(source, term) and term not in self._denied:
                    yield Fault(
                        "negation", f'The query says "{query.quote(start, at + 1)}", and the user the opposite.'
                    )
                    return

    @cached_property
    def _denied(self) -> dict[str, str]:
        """The terms that the user only ever denied, each with the words that do so."""
        said = self._said
        denials = list(self._denials(said)) if said.negated else []
        places = {at for _, at in denials}
        denied = {
            said.terms[at]: said.quote(start, at + 1)
            for start, at in denials
            if all(other in places or not said.affirms(other) for other in said.positions(said.terms[at]))
        }
        for at, word in enumerate(said.words):
            undone = word.startswith("un") and word.endswith("ed") and at not in said.negated
            if undone and (base := term_of(word[2:])) not in said.terms and base not in ("need", "expect"):
                denied[base] = word
        return denied

    def _denials(self, text: Reading) -> Iterator[tuple[int, int]]:
        """Each negator with the words that it bears on: the "log" of "can't log in", not all that follows."""
        terms, tells = [*text.terms, ".", "."], self._profile.tells
        for start in [at - 1 for at in sorted(text.negated) if terms[at - 1] in NEGATORS]:
            at = start + 1
            if terms[at] in _VERBS and terms[start] in ("not", "never"):
                yield start, at
                continue
            while terms[at] in _PASSED_OVER:
                at += 1
            if terms[start] in UNDOING and terms[at] in ("order", "book", "reserv"):
                yield start, at
            while tells(terms[at]):
                if not any(terms[at] in wish.type.cues for wish in self._wishes):
                    yield start, at
                at += 1
            if terms[start] in UNDOING and terms[at] == "and" and terms[at + 1] in ARTICLES and tells(terms[at + 2]):
                yield start, at + 2

    def _only_affirms(self, text: Reading, term: str) -> bool:
        places = text.positions(term)
        if not places or any(one in UNDOING and other in _PRONOUNS for one, other in pairwise(text.terms)):
            return False
        denied = {at for _, at in self._denials(text)}
        return all(text.affirms(at) and at not in denied and not _is_hedged(text.terms, at) for at in places)

    def _reversed(self, query: Reading) -> Iterator[Fault]:
        said = self._said
        if not _CUES.isdisjoint(query.terms):
            theirs, ours = _switches(said.terms), _switches(query.terms)
            for way, at in ours.items():
                opposite = _PARTICLES.get(way) or _OPPOSITES[way]
                if opposite in theirs and way not in theirs and opposite not in ours:
                    wanted, given = said.quote(*theirs[opposite]), query.quote(*at)
                    yield Fault("negation", f'The user said "{wanted}", and the query says "{given}".')
        if len(undoings := _undoings(query.terms)) == 1 and _undoings(said.terms) == {True, False} - undoings:
            yield Fault("negation", "The query and the user differ on whether to cancel.")
        if "from" in query.terms and "from" in said.terms:
            asked, moves = _moves(said.words), _moves(query.words)
            for start, end in sorted(moves - asked):
                if (end, start) in asked - moves:
                    yield Fault("swapped", f'The user said from "{end}" to "{start}", and the query the reverse.')


def _is_hedged(terms: list[str], at: int) -> bool:
    """A denial in other words ("unable to log in", "the toaster cancelled"), or an aim ("so I can log in")."""
    for side, signs in ((terms[max(at - 5, 0) : at][::-1], _HEDGES), (terms[at + 1 : at + 7], _AFTERTHOUGHTS)):
        for term in side:
            if (term in _CLAUSE_ENDS or term == "and") and side[:2] != [",", "which"]:
                break
            if term in signs:
                return True
    return (terms[at] in _VERBS and terms[at - 1] in ("to", "need")) or is_asked_about(terms, at)


def _switches(terms: list[str]) -> dict[str, tuple[int, int]]:
    """The "on" of "turn it on", and words such as "upgrade", each with its place."""
    found = {}
    for at, term in enumerate(terms):
        if term in _OPPOSITES:
            found[term] = (at, at + 1)
        elif term in _SWITCHED and terms[at - 1] not in ("get", "got", "am", "was", "been"):
            end = at + 1 + (not _PRONOUNS.isdisjoint(terms[at + 1 : at + 2]))
            if end < len(terms) and terms[end] in _PARTICLES:
                found[terms[end]] = (at, end + 1)
    return found


def _undoings(terms: list[str]) -> set[bool]:
    """True for each "cancel", and false for each "don't cancel"."""
    places = (at for at, term in enumerate(terms) if term in UNDOING)
    return {
        terms[max(at - 1, 0) : at] != ["not"] and terms[max(at - 3, 0) : at] != ["not", "want", "to"] for at in places
    }


def _moves(words: list[str]) -> set[tuple[str, str]]:
    """The first word at each end of "from the Basic plan to Premium"."""
    moves = set()
    for at in [at for at, word in enumerate(words) if word == "from"]:
        ahead = [word for word in words[at + 1 : at + 9] if word not in ARTICLES]
        if "to" in ahead[1:-1] and SENTENCE_ENDS.isdisjoint(ahead[: (link := ahead.index("to", 1))]):
            moves.add((ahead[0], ahead[link + 1]))
    return moves
