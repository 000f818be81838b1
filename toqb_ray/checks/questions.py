"""The words that a user takes over from the assistant, by accepting its offer or answering its question."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from toqb_ray.checks.english import spelled
from toqb_ray.checks.lexicon import words_in
from toqb_ray.checks.profile import Profile
from toqb_ray.checks.reading import Reading
from toqb_ray.checks.wording import is_pleasantry, sentences
from toqb_ray.corpora.dialogue import Turn

_YES = spelled("acceptances")
_RESERVATIONS = spelled("reservations")
_OPEN = re.compile(
    r"^(?:\w+, |and )?(?:what|which|when|where|who|how)\b(?! about)|\b(?:number|name|id|reference|address)\b", re.I
)
_EXAMPLES = re.compile(r"(?:,|\bsuch as|\bfor example|\be\.g).*(?<!please\?)$", re.I)
_NAMED = re.compile(r"(?<=\s)[A-Z][\w']*")
# In "Refund to your card or as credit?" the refund is common to both.
_BEFORE_CHOICE = re.compile(r"(.{0,200}?) (?:to (?:your|the|an?)|by|via|on|at) (?:\w+ ){1,3}or ", re.I)


class Questions:
    """Worked out only for a query that needs it."""

    def __init__(self, turns: Sequence[Turn], profile: Profile) -> None:
        self._turns = turns
        self._profile = profile

    @cached_property
    def accepted(self) -> Reading:
        """The offers that got a plain yes."""
        offers = (
            question
            for question, reply in self._exchanges()
            if reply[0] in _YES and _RESERVATIONS.isdisjoint(reply) and " or " not in question
        )
        return self._profile.read("\n".join(offers))

    @cached_property
    def terms(self) -> set[str]:
        topics = (_topic(question) for question, reply in self._exchanges() if not _declines(reply))
        answered = (term for term in self._profile.lexicon.terms("\n".join(topics)) if not term[0].isdigit())
        return {*self.accepted.terms, *answered} - self._profile.results

    def _exchanges(self) -> Iterator[tuple[str, list[str]]]:
        for turn, reply in pairwise(self._turns):
            if (turn.speaker, reply.speaker) == ("system", "user") and "?" in turn.text:
                questions = [sentence for sentence in sentences(turn.text) if sentence.endswith("?")]
                if questions and (words := words_in(reply.text)):
                    yield questions[-1], words


def _declines(reply: list[str]) -> bool:
    return reply[0] in ("no", "nope", "nah") or is_pleasantry(" ".join(reply))


def _topic(question: str) -> str:
    """What a question asks for, without the answers that it suggests or the names that it drops."""
    if " or " in question:
        shared = _BEFORE_CHOICE.match(question)
        return _NAMED.sub("", shared[1]) if shared else ""
    if not _OPEN.search(question):
        return ""
    return _NAMED.sub("", _EXAMPLES.sub("", re.sub(r"^\w+, ", "", question)))
