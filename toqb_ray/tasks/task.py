"""The interface between a task, which says what to generate, and the engine, which sends the requests.

A task turns input records into `Item`s, which are small and serialisable. A worker turns each into a `PreparedItem`,
which makes its prompts and checks its candidates.
"""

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
    """One thing to generate. `subject` is its source, encoded: only the task reads it."""

    id: str
    dialogue_id: str
    split: str
    digest: str
    """Equal for two copies of one source."""
    subject: bytes = b""
    queries: tuple[str, ...] = ()
    """Queries to verify. An item that has some is judged, and nothing is generated for it."""
    place: str = ""
    """What format 1 would call its dialogue, if that has no id."""
    position: int = 0
    file: str = ""
    input_id: str = ""
    """Its id in the input. `id` is the output's, and differs if another item had this one first."""
    replaced: tuple[str, ...] | None = None
    """The kind of each personal value that has a stand-in in `subject`. None if the run keeps personal data."""
    in_english: bool = True
    settled: tuple[str, ...] = ()
    """The variants, `plain` among them, whose rows are up to date."""
    scored_id: str = ""
    """In a scoring, the plain row that it asks about. Its answers are forgotten with that row."""


class Prompt(Struct, frozen=True, gc=False):
    messages: tuple[Message, ...]
    slots_in_prompt: bool = False
    schema: dict[str, Any] | None = None
    """The reply's JSON Schema, if it is to be JSON."""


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
        """Asks a model for the item's calls. None if its source gives them."""
        return None

    def with_extraction(self, text: str) -> "tuple[PreparedItem | Skip, Sequence[Fault]]":
        """The item with the valid calls in the reply to `extraction_prompt`, and the faults of the others."""
        return self, ()


class Task(Protocol):
    """A task is sent to every worker, so it must be picklable."""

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
        """The items in the records of one file, or of a part of one, each paired with its record."""

    def own_items(self, limit: int | None) -> Iterator[Item] | None:
        """The items of a task that reads no input, made as they are taken."""

    def prepare_item(self, item: Item) -> PreparedItem | Skip: ...
