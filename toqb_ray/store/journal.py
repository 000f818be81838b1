"""Every answer that was paid for, so that none is bought twice.

- A segment is JSON Lines, an answer a line. It is written once, under a name of its own. Only `forget` changes one.
- It lies in the folder of its partition. An output that grows gets more partitions, and its segments stay where they
  are: a partition reads every folder that shares buckets with it. So no answer depends on the manifest.
- An answer is filed under its item's key, which digests the item's first request. Later rounds use the same
  key, so new checks find all that was bought, whatever faults the old checks named in their prompts.
- Format 1 had no folders, and its answers name no item. They stay at the top, and are looked up by key.
- A line that does not parse was cut off, and costs that one answer.
- A merged segment is written before the small ones are deleted. A crash between the two leaves answers twice, and
  readers keep one for each `id`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.ids import new_id
from toqb_ray.llm.request import Choice, Reply
from toqb_ray.llm.spend import Amount, Ledger, Spend
from toqb_ray.store.layout import JOURNAL
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.objects.protocol import Store, fetch
from toqb_ray.store.partitions import Partition

# Only what a run has written: a folder named `journal` may hold someone's own files too.
_SEGMENT = re.compile(rf"{JOURNAL}/(\d\d-\d{{5}})/[0-9a-f]{{16}}\.jsonl")
_FORMAT_1_SEGMENT = re.compile(rf"{JOURNAL}/[0-9a-f]{{16}}-\w+\.jsonl")
_FORMAT_1_KEY = slice(32, 64)
"""The bytes of a line that hold its key, so that most lines need no parsing."""


class Answer(Struct, frozen=True, gc=False, omit_defaults=True):
    id: str
    key: str
    model: str
    choices: tuple[Choice, ...] = ()
    """Empty for a request that may have been billed and brought nothing."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usd: float | None = None
    round: int = 0
    wanted: int = 0
    """How many candidates the round was to have. An endpoint may give fewer a request."""
    cap: int = 0
    slots_in_prompt: bool = False
    judged: str = ""
    """For a judge's answer, the digest of what the judge was asked."""
    extracted: str = ""
    """The same, for an answer that gives an item's calls and no query."""
    shared: bool = False
    """It came in one reply with others, the first of which counts as the request."""
    about: tuple[str, ...] = ()
    """Digests of its item's id and content, by which it can be forgotten."""
    presumed: bool = False
    """In format 1, no answer, but what a killed run may have spent beyond its record."""

    @property
    def question(self) -> str:
        """Names what was asked, whatever the cap and the number of candidates."""
        return f"{self.key} {self.judged or self.extracted or self.round}"

    def filled(self, id: str, reply: Reply, usd: float | None) -> "Answer":
        tokens = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
        return replace(self, id=id, choices=reply.choices, usd=usd, **tokens)

    @property
    def spend(self) -> Spend:
        candidates = 0 if self.judged or self.extracted else len(self.choices)
        tokens = self.prompt_tokens, self.completion_tokens
        unpriced = (sum(tokens), self.completion_tokens) if self.usd is None else (0, 0)
        return Spend(int(not self.shared), candidates, *tokens, self.usd or 0.0, *unpriced)

    @property
    def ledger(self) -> Ledger:
        if self.presumed:
            return Ledger(presumed=Amount(self.prompt_tokens, self.usd or 0))
        return Ledger(self.spend)


@dataclass(frozen=True)
class JournalListing:
    """Where a journal has answers."""

    folders: frozenset[Partition] = frozenset()
    unfiled: tuple[str, ...] = ()
    """The segments of format 1, which are in no partition's folder."""

    def __bool__(self) -> bool:
        return bool(self.folders or self.unfiled)

    def around(self, partition: Partition) -> "JournalListing":
        """The part of the listing that may hold that partition's answers."""
        near = (Partition(depth, index) for depth in self.depths for index in partition.overlapping(depth))
        return JournalListing(self.folders.intersection(near), self.unfiled)

    @cached_property
    def depths(self) -> set[int]:
        return {folder.depth for folder in self.folders}


class AnswersByKey:
    def __init__(self, lines: Iterable[bytes] = ()) -> None:
        self.damaged = 0
        self._by_key: dict[str, dict[str, Answer]] = defaultdict(dict)
        for line in lines:
            if answer := parse(line):
                self._by_key[answer.key][answer.id] = answer
            else:
                self.damaged += 1

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def __getitem__(self, key: str) -> list[Answer]:
        return list(self._by_key.get(key, {}).values())


_decode = msgspec.json.Decoder(Answer).decode
encode_answers = msgspec.json.Encoder().encode_lines


def parse(line: bytes) -> Answer | None:
    try:
        return _decode(line)
    except (msgspec.DecodeError, ValueError):
        return None


def list_contents(store: Store) -> JournalListing:
    names = list(store.sizes(JOURNAL))
    folders = {match[1] for name in names if (match := _SEGMENT.fullmatch(name))}
    return JournalListing(frozenset(map(Partition.named, folders)), tuple(filter(_FORMAT_1_SEGMENT.fullmatch, names)))


def write_segment(store: Store, partition: Partition, data: bytes) -> str:
    """A write that seemed to fail may have landed, so no name is used twice."""
    store.put(name := f"{JOURNAL}/{partition.name}/{new_id()}.jsonl", data)
    return name


def read_folder(store: Store, partition: Partition) -> dict[str, bytes]:
    while True:
        names = list(filter(_SEGMENT.fullmatch, store.sizes(f"{JOURNAL}/{partition.name}")))
        segments = {name: data for name, data in fetch(store, names) if data is not None}
        if len(segments) == len(names):  # or else they were merged meanwhile
            return segments


def answers_in(store: Store, folders: Iterable[Partition]) -> Iterator[Answer]:
    return filter(None, map(parse, lines_of(data for one in folders for data in read_folder(store, one).values())))


def read_unfiled(store: Store, names: Sequence[str], keys: Collection[str]) -> AnswersByKey:
    wanted = {key.encode() for key in keys}
    return AnswersByKey(
        line for _, data in fetch(store, names, 2) for line in lines_of([data]) if line[_FORMAT_1_KEY] in wanted
    )


def lines_of(segments: Iterable[bytes | None]) -> Iterator[bytes]:
    return (line for data in segments for line in (data or b"").splitlines() if line)


def joined(lines: Iterable[bytes]) -> bytes:
    """A segment with each line once."""
    return b"\n".join([*dict.fromkeys(lines), b""])


def count_spend(store: Store) -> Ledger:
    """Reads every answer. Only for an output whose manifest does not have the sum."""
    ledger, seen = Ledger(), set()
    names = [name for name in store.sizes(JOURNAL) if _SEGMENT.fullmatch(name) or _FORMAT_1_SEGMENT.fullmatch(name)]
    for answer in map(parse, lines_of(data for _, data in fetch(store, names, 4))):
        if answer and answer.id not in seen:
            seen.add(answer.id)
            ledger += answer.ledger
    return ledger


def ledger_of(store: Store, manifest: Manifest) -> Ledger:
    """A manifest of format 1 does not say what had no price, or what was presumed."""
    return manifest.ledger if manifest.format_version > 1 else count_spend(store)
