"""Which candidate is best."""

import math
from collections.abc import Sequence

from toqb_ray.checks.verdict import Verdict

_COVERAGE, _CONCISION, _LIKELIHOOD = 0.6, 0.3, 0.1


def rank(verdicts: Sequence[Verdict], logprobs: Sequence[float | None]) -> list[tuple[int, float]]:
    """Each candidate's index and score, best first. Passing ones score from 0.5 to 1, failing ones less."""
    lengths = [len(verdict.query) for verdict in verdicts if verdict.ok]
    shortest = min(lengths or [len(verdict.query) for verdict in verdicts], default=0)
    scores = [_score(verdict, logprob, shortest) for verdict, logprob in zip(verdicts, logprobs, strict=True)]
    order = sorted(range(len(scores)), key=lambda i: (-scores[i], len(verdicts[i].faults), verdicts[i].query))
    return [(i, scores[i]) for i in order]


def _score(verdict: Verdict, logprob: float | None, shortest: int) -> float:
    concision = min(shortest / len(verdict.query), 1.0) if verdict.query else 0.0
    likelihood = 0.5 if logprob is None or math.isnan(logprob) else math.exp(min(logprob, 0.0))
    merit = _COVERAGE * verdict.coverage + _CONCISION * concision + _LIKELIHOOD * likelihood
    if verdict.ok:
        return round(0.5 + merit / 2, 6)
    # Merit orders the candidates with equally many faults, and never outweighs one fault.
    return round(0.5 / (len(verdict.faults) + 1 - 0.9 * merit), 6)
