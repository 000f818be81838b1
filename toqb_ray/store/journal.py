"""Every answer that was paid for, so that none is bought twice.

- A segment is JSON Lines, an answer a line. It is written once, under a name of its own, and never changed.
- An answer is filed under its item's key, which digests the item's first request. Later rounds use the same
  key, so new checks find all that was bought, whatever faults the old checks named in their prompts.
- A line that does not parse was cut off, and costs that one answer.
- Compaction writes the merged segment before it deletes the small ones. A crash between the two leaves
  answers twice, and readers keep one for each `id`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
from msgspec import Struct

from toqb_ray.errors import StoreError
from toqb_ray.ids import new_id
from toqb_ray.llm.request import Choice
from toqb_ray.llm.spend import Amount, Spend
from toqb_ray.store.objects import Store

FOLDER = "journal"
SEGMENT_BYTES = 32 * 2**20

_SEGMENT = re.compile(rf"{FOLDER}/[0-9a-f]{{16}}-\w+\.jsonl")
_READ_THROUGH_BYTES = 256 * 1024
"""Reading past a gap this small is cheaper than a second request."""
_PLACE = np.dtype([("id", "u8"), ("segment", "u4"), ("start", "u4"), ("end", "u4")])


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
    format: int = 1
    """Of the release that bought it."""
    presumed: bool = False
    """Not an answer, but what a killed run may have spent beyond its record. Only budgets count it."""

    @property
    def spend(self) -> Spend:
        candidates = 0 if self.judged or self.extracted else len(self.choices)
        return Spend(1, candidates, self.prompt_tokens, self.completion_tokens, self.usd or 0.0)


_decode = msgspec.json.Decoder(Answer).decode


def write_segment(store: Store, name: str, answers: Sequence[Answer]) -> None:
    store.put(f"{FOLDER}/{name}.jsonl", msgspec.json.Encoder().encode_lines(answers))


class Index:
    """Where each key's answers lie: 28 bytes an answer, in arrays that Ray shares without copying."""

    def __init__(self) -> None:
        self.spend = Spend()
        self.unpriced = Spend()
        self.presumed = Amount()
        self.damaged_lines = 0
        self._segments: list[str] = []
        self._keys = np.empty(0, "u8")
        self._places = np.empty(0, _PLACE)

    def read(self, store: Store, writer: str = "") -> None:
        """Take in the segments not yet known, or only those of one writer."""
        known = set(self._segments)
        sizes = {name: size for name, size in _segments(store).items() if writer in name and name not in known}
        keys, places = [self._keys], [self._places]
        seen = set(self._places["id"].tolist())
        for name, data in _fetch(store, sizes):
            new_keys, new_places = [], []
            for start, end, answer in _lines(data):
                if answer is None:
                    self.damaged_lines += 1
                elif (number := int(answer.id, 16)) not in seen:
                    seen.add(number)
                    self.count(answer)
                    if answer.key:
                        new_keys.append(_prefix(answer.key))
                        new_places.append((number, len(self._segments), start, end))
            self._segments.append(name)
            keys.append(np.array(new_keys, "u8"))
            places.append(np.array(new_places, _PLACE))
        all_keys = np.concatenate(keys)
        order = np.argsort(all_keys, kind="stable")
        self._keys, self._places = all_keys[order], np.concatenate(places)[order]

    def __bool__(self) -> bool:
        return len(self._keys) > 0

    def answers(self, store: Store, keys: Sequence[str]) -> dict[str, list[Answer]]:
        prefixes = np.array([_prefix(key) for key in set(keys)], "u8")
        firsts, lasts = (np.searchsorted(self._keys, prefixes, side) for side in ("left", "right"))
        places = sorted(
            place[1:] for first, last in zip(firsts, lasts, strict=True) for place in self._places[first:last].tolist()
        )
        found: dict[str, list[Answer]] = defaultdict(list)
        for run in _runs(places):
            name, offset = self._segments[run[0][0]], run[0][1]
            data = store.get(name, (offset, run[-1][2]))
            if data is None:
                raise StoreError(f"{store.root}/{name} was deleted during the run.")
            for _, start, end in run:
                answer = _decode(data[start - offset : end - offset])
                found[answer.key].append(answer)
        return found

    def count(self, answer: Answer) -> None:
        if answer.presumed:
            self.presumed += Amount(answer.prompt_tokens, answer.usd or 0)
            return
        self.spend += answer.spend
        if answer.usd is None:
            self.unpriced += answer.spend


def compact(store: Store) -> None:
    """Merge small segments, so that their number follows the journal's size and not the run's length."""
    small = {name: size for name, size in _segments(store).items() if size < SEGMENT_BYTES // 2}
    for batch in _batches(small):
        if len(batch) > 1:
            lines = (line for _, data in _fetch(store, batch) for line in data.splitlines() if line)
            store.put(f"{FOLDER}/{new_id()}-merged.jsonl", b"\n".join([*dict.fromkeys(lines), b""]))
            store.delete(list(batch))


def _segments(store: Store) -> dict[str, int]:
    """Only what a run has written: a folder named `journal` may hold someone's own files too."""
    return {name: size for name, size in store.sizes(FOLDER).items() if _SEGMENT.fullmatch(name)}


def _batches(sizes: dict[str, int]) -> Iterator[dict[str, int]]:
    batch: dict[str, int] = {}
    total = 0
    for name, size in sizes.items():
        batch[name] = size
        total += size
        if total >= SEGMENT_BYTES:
            yield batch
            batch, total = {}, 0
    yield batch


def _fetch(store: Store, sizes: dict[str, int]) -> Iterator[tuple[str, bytes]]:
    with ThreadPoolExecutor(16) as pool:
        for batch in _batches(sizes):
            yield from zip(batch, pool.map(lambda name: store.get(name) or b"", batch), strict=True)


def _lines(data: bytes) -> Iterator[tuple[int, int, Answer | None]]:
    start = 0
    for line in data.splitlines(keepends=True):
        try:
            answer = _decode(line)
            bytes.fromhex(answer.id + answer.key)
        except (msgspec.DecodeError, ValueError):
            answer = None
        yield start, start + len(line), answer
        start += len(line)


def _runs(places: Iterable[tuple[int, int, int]]) -> list[list[tuple[int, int, int]]]:
    """Sorted places, grouped so that one read serves each group."""
    runs: list[list[tuple[int, int, int]]] = []
    for place in places:
        if runs and runs[-1][-1][0] == place[0] and place[1] - runs[-1][-1][2] < _READ_THROUGH_BYTES:
            runs[-1].append(place)
        else:
            runs.append([place])
    return runs


def _prefix(key: str) -> int:
    return int(key[:16], 16)
