"""Which candidate is best: the complete, natural and short one."""

import math
from collections.abc import Sequence

from toqb_ray.checks.verdict import Verdict
from toqb_ray.language.sentences import split_at_stops

_COVERAGE, _FLUENCY, _CONCISION, _LIKELIHOOD = 0.45, 0.3, 0.15, 0.1
_SHORTEST_SENTENCE = 4
_NEW_WORD_PENALTY, _DOUBT_PENALTY = 0.02, 0.2


def rank(verdicts: Sequence[Verdict], logprobs: Sequence[float | None]) -> list[tuple[int, float]]:
    """Each candidate's index and score, best first. Passing ones score from 0.5 to 1, failing ones less."""
    # Quality orders the candidates with equally many faults, and never outweighs one fault.
    scores = [
        round(0.5 + quality / 2 if one.ok else 0.5 / (len(one.faults) + 1 - 0.9 * quality), 6)
        for one, quality in zip(verdicts, _qualities(verdicts, logprobs), strict=True)
    ]
    order = sorted(range(len(scores)), key=lambda i: (-scores[i], len(verdicts[i].faults), verdicts[i].query))
    return [(i, scores[i]) for i in order]


def order_for_judge(verdicts: Sequence[Verdict], logprobs: Sequence[float | None]) -> list[int]:
    """A new word is most often a rewording, so a query that only repeats the user does not come first for that."""
    doubts = [
        sum(_NEW_WORD_PENALTY if fault.kind in ("invented", "leaked") else _DOUBT_PENALTY for fault in one.faults)
        for one in verdicts
    ]
    qualities = _qualities(verdicts, logprobs)
    return sorted(range(len(verdicts)), key=lambda i: (round(doubts[i] - qualities[i], 6), verdicts[i].query))


def _qualities(verdicts: Sequence[Verdict], logprobs: Sequence[float | None]) -> list[float]:
    lengths = [len(one.query) for one in verdicts if one.ok and one.query] or [len(one.query) for one in verdicts]
    shortest = min(lengths, default=0)
    return [
        _COVERAGE * one.coverage
        + _FLUENCY * _fluency(one.query)
        + _CONCISION * (min(shortest / len(one.query), 1.0) if one.query else 0.0)
        + _LIKELIHOOD * (0.5 if logprob is None or math.isnan(logprob) else math.exp(min(logprob, 0.0)))
        for one, logprob in zip(verdicts, logprobs, strict=True)
    ]


def _fluency(query: str) -> float:
    """Answers that were pasted in ("Tuesday. It's Angela.") and small talk show as fragments."""
    fragments = sum(len(sentence.split()) < _SHORTEST_SENTENCE for sentence in split_at_stops(query))
    return 1 / (1 + fragments) if query else 0.0
