"""A pool of examples with its index. It is built once, and its bulk is arrays, which workers share without copying.

A choice depends on the pool's content and the item alone, so a rerun sends the same prompts and buys nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from toqb_ray.corpora.dialogue import Dialogue, Turn, bare
from toqb_ray.ids import digest
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.retrieval.shots import Shot

_decode = msgspec.msgpack.Decoder(Shot).decode


class SimilarityScorer(Protocol):
    def similarity(self, text: str) -> NDArray[np.float32]: ...


class Pool:
    def __init__(self, shots: Iterable[Shot], settings: Retrieval, domain: str) -> None:
        """`domain` is that of the items which will ask."""
        by_source: dict[str, Shot] = {}
        for shot in sorted(shots, key=lambda shot: (shot.dialogue_id, shot.answer)):
            by_source.setdefault(_content(shot.turns), shot)
        kept = [by_source[content] for content in sorted(by_source)]
        packed = list(map(msgspec.msgpack.encode, kept))
        self.version = digest(packed, settings.model_dump())
        self._settings, self._domain = settings, domain
        self._packed = np.frombuffer(b"".join(packed), np.uint8)
        self._bounds = np.array(list(pairwise(np.cumsum([0, *map(len, packed)]))))
        self._contents = np.array([_number(content) for content in sorted(by_source)], np.uint64)
        self._dialogues = np.array([_number(digest(bare(shot.dialogue_id))) for shot in kept], np.uint64)
        self._slots = _Labels([shot.slot_names | _intent(shot.intent) for shot in kept])
        self._domains = _Labels([set(shot.domains) for shot in kept])
        views = zip(*(settings.views(shot.turns) for shot in kept), strict=True)
        self._scorers = [_scorer(settings, [text for _, text in view]) for view in views]

    def choose(self, source: Dialogue, slots: Collection[str] = (), intent: str = "") -> list[Shot]:
        """The best last, where a model heeds it most. None is of the source's dialogue, or has its text."""
        settings, content = self._settings, _number(_content(source.turns))
        if settings.method == "none":
            return []
        scores = np.zeros(len(self._bounds), np.float32)
        if settings.method == "random":
            scores += np.random.PCG64(content).random_raw(len(self._bounds)) / 2**64
        if settings.method == "weighted":
            scores += settings.weights.slots * self._slots.overlap({*slots, *_intent(intent)})
            scores += settings.weights.domain * self._domains.overlap({self._domain, *source.services})
        for (weight, text), scorer in zip(settings.views(source.turns), self._scorers, strict=True):
            if weight and text:
                scores += weight * scorer.similarity(text)
        scores[(self._contents == content) | (self._dialogues == _number(digest(bare(source.id))))] = -np.inf
        chosen: list[Shot] = []
        # Unlike a partition, argmax breaks ties in the same way on every processor.
        while len(chosen) < settings.shots and scores[best := scores.argmax()] > -np.inf:
            start, end = self._bounds[best]
            chosen.append(_decode(self._packed[start:end].data))
            scores[best] = -np.inf
        return chosen[::-1]


class _Labels:
    """A set of names for each example."""

    def __init__(self, sets: Sequence[set[str]]) -> None:
        holders: dict[str, list[int]] = defaultdict(list)
        for at, names in enumerate(sets):
            for name in names:
                holders[name].append(at)
        self._holders = {name: np.array(places) for name, places in holders.items()}
        self._sizes = np.array(list(map(len, sets)), np.float32)

    def overlap(self, names: set[str]) -> NDArray[np.float32]:
        """Jaccard's index with each set."""
        shared = np.zeros_like(self._sizes)
        for name in names & self._holders.keys():
            shared[self._holders[name]] += 1
        shared /= np.maximum(self._sizes + len(names) - shared, 1)
        return shared


def _scorer(settings: Retrieval, texts: list[str]) -> SimilarityScorer:
    if settings.scorer == "embeddings":
        from toqb_ray.retrieval.embeddings import EmbeddingScorer

        return EmbeddingScorer(texts)
    from toqb_ray.retrieval.bm25 import BM25Scorer

    return BM25Scorer(texts)


def _intent(intent: str) -> set[str]:
    """An intent as a label, which counts as one more slot name."""
    return {f"{intent}()"} if intent else set()


def _content(turns: Sequence[Turn]) -> str:
    return digest([turn.text for turn in turns])


def _number(hexadecimal: str) -> int:
    return int(hexadecimal[:16], 16)
