"""The seam between what is generated and the engine that buys it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from msgspec import Struct

from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue, Record
from toqb_ray.corpora.layout import Layout
from toqb_ray.llm.request import Message
from toqb_ray.privacy.rules import PersonalDataRules

NOTHING_FOUND = "nothing to ask for: the model found no request"
NO_QUERY = Fault("not_a_request", "The query is empty, but the user asks for something.", certain=True)
"""A model's claim that there is nothing to ask for, until a second request has borne it out."""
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
    queries: tuple[str, ...] = ()
    """Given ones. Each is judged, and none is written."""
    place: str = ""
    """What format 1 would call its dialogue, if that has no id."""
    position: int = 0
    file: str = ""
    input_id: str = ""
    """What the input calls it, once `id` is the one that the output has given it."""
    replaced: tuple[str, ...] | None = None
    """The kind of each personal value that has a stand-in in `subject`. None if the run keeps personal data."""
    in_english: bool = True
    settled: tuple[str, ...] = ()
    """Its wordings whose rows are up to date: `plain`, and any variants."""


class Prompt(Struct, frozen=True, gc=False):
    messages: tuple[Message, ...]
    slots_in_prompt: bool = False
    schema: dict[str, Any] | None = None
    """Of the reply, where that is to be JSON."""


class Skip(Struct, frozen=True):
    """An item that there is no point in asking about."""

    reason: str
    source: Dialogue | None = None


class PreparedItem(ABC):
    """An item, with all that its rounds need worked out once."""

    __slots__ = ()
    source: Dialogue

    @property
    @abstractmethod
    def length(self) -> int:
        """Roughly how many tokens a good answer takes."""

    @abstractmethod
    def prompt(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Prompt: ...

    @abstractmethod
    def check(self, text: str, cut_off: bool = False) -> Verdict:
        """A verdict that passes with an empty query says that the item turned out to hold nothing."""

    def format_1_prompts(self) -> list[Prompt]:
        """The first prompts under which format 1 may have stored answers that serve this one."""
        return []

    def extraction_prompt(self, faults: Sequence[Fault] = ()) -> Prompt | None:
        """What asks a model for the item's calls, if it has none of its own."""
        return None

    def with_extraction(self, text: str) -> "tuple[PreparedItem | Skip, Sequence[Fault]]":
        """The item with as much of that reply as holds, and the faults of the rest."""
        return self, ()


class Task(Protocol):
    """It is pickled to every worker."""

    @property
    def name(self) -> str:
        """The domain that its rows go to."""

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

    @property
    def personal_data(self) -> PersonalDataRules: ...

    def items(self, records: Sequence[Record]) -> Iterator[tuple[Record, Item]]:
        """The items in the records of one file, or of a part of one, each after its record."""

    def own_items(self, limit: int | None) -> Iterator[Item] | None:
        """The items of a task that reads no input, made as they are taken."""

    def prepare_item(self, item: Item) -> PreparedItem | Skip: ...
