"""What a text says, in a form that is the same for every language."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from toqb_ray.checks.parsing.roles import Bound
from toqb_ray.checks.verdict import Fault

Reply = Literal["yes", "no", "ok", ""]
"""An "ok" may accept what was said, or only show that it was heard."""


class Figure(Struct, frozen=True, gc=False):
    text: str
    readings: frozenset[str]
    unit: str = ""
    bound: Bound | None = None
    loose: bool = False
    """It may be no figure at all, as in "the one in the north"."""

    def matches(self, other: "Figure") -> bool:
        return not self.readings.isdisjoint(other.readings) and (
            self.unit == other.unit or "" in (self.unit, other.unit)
        )


class SentenceFeatures(Struct, kw_only=True, gc=False):
    text: str
    words: dict[str, str]
    """Each term, with a word that it came from."""
    details: set[str]
    """The terms that are more than wording, so that a description may not add them."""
    needed: set[str]
    """The terms that a description of this text may not leave out."""
    things: set[str]
    """The details that can say what is meant: "inn" does, "address" does not."""
    names: set[str]
    figures: list[Figure]
    roles: set[tuple[str, str]]
    """Terms, each with one of two opposite roles: (ely, from)."""
    denied: set[str]
    affirmed: set[str]
    denials: int
    leeway: int
    """How many more denials it could be put with: "any area" is "I do not mind the area"."""
    hedges: bool
    """It has a negator that denies nothing outright: "I am not sure"."""
    indifferent: bool
    """It can do without something: "I do not mind", 朝食は結構です."""
    reply: Reply
    small_talk: bool
    """It has nothing but pleasantries and its reply."""
    courteous: bool
    """It greets, thanks or takes leave."""
    enquires: bool
    """It asks what is so, and not for something to be done."""
    may_enquire: bool
    pointers: list[str]
    """Words that refer to something outside the text."""


class SentenceReader(Protocol):
    def read(self, text: str, known: Sequence[SentenceFeatures] = ()) -> SentenceFeatures:
        """A word that differs from one of the known only in spelling is read as that one."""

    def form_faults(self, features: SentenceFeatures, said: str) -> Iterator[Fault]:
        """What keeps a text from being whole sentences, said by the user. The words that the user `said` are free."""

    def is_question(self, sentence: str) -> bool: ...

    def is_open_question(self, sentence: str) -> bool:
        """Whether it is the assistant's "Anything else?", to which yes and no say nothing."""
