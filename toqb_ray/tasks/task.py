"""The seam between what is generated and the engine that buys it."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from msgspec import Struct

from toqb_ray.checks.verdict import Fault, StatedSlot, Verdict
from toqb_ray.corpora.dialogue import Record, Turn
from toqb_ray.corpora.layout import Layout
from toqb_ray.llm.request import Message

FINAL_STAGE = 2
"""A prompt is plain at stage 0, names the last faults at stage 1, and gives all the help it has from here on."""


class Item(Struct, frozen=True, array_like=True, gc=False):
    """One thing to generate. The engine carries `subject` from the task that wrote it to the same task."""

    id: str
    dialogue_id: str
    split: str
    digest: str
    """Equal for two copies of one source."""
    subject: bytes = b""


class Wording(Struct, frozen=True, gc=False):
    messages: tuple[Message, ...]
    slots_in_prompt: bool = False


class Brief(Protocol):
    """An item, prepared once."""

    @property
    def turns(self) -> Sequence[Turn]:
        """The source, as a reviewer should see it."""

    @property
    def slots(self) -> Sequence[StatedSlot]:
        """What a good answer must and may state."""

    @property
    def criteria(self) -> str:
        """What a judge is told that a good answer is."""

    @property
    def verified_by(self) -> tuple[str, ...]: ...

    @property
    def length(self) -> int:
        """Roughly how many tokens a good answer takes."""

    def wording(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Wording: ...

    def check(self, text: str, cut_off: bool) -> Verdict:
        """A verdict that passes with an empty query says that the item turned out to hold nothing."""


class Skip(Struct, frozen=True):
    """An item that there is no point in asking about."""

    reason: str
    turns: Sequence[Turn] = ()


class Task(Protocol):
    """It is pickled to every worker."""

    @property
    def name(self) -> str:
        """The partition that its rows go to."""

    @property
    def definition(self) -> dict[str, Any]:
        """For the manifest."""

    @property
    def version(self) -> str:
        """Digests all that decides its prompts and verdicts."""

    @property
    def sampling(self) -> dict[str, Any]: ...

    @property
    def wanted(self) -> str:
        """What it selects, in words, for the error when there is none."""

    @property
    def layout(self) -> Layout:
        """How to read a table with a row a turn."""

    def items(self, records: Sequence[Record]) -> Iterator[Item]:
        """The items in the records of one file, or of a part of one."""

    def own_items(self, limit: int | None) -> Iterator[Item] | None:
        """The items of a task that reads no input, made as they are taken."""

    def brief(self, item: Item) -> Brief | Skip: ...
