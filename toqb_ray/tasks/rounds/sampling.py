"""How many candidates to ask for, and with what cap on their tokens, as learned from the answers so far."""

import heapq
import math
from collections import deque
from collections.abc import Sequence

from toqb_ray.llm.http.dialect import MOST_CANDIDATES
from toqb_ray.llm.request import estimate_tokens
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.rounds.candidates import Candidate

LARGEST_CAP = 16384
CAP_FOR_REASONING = 2048
RUNAWAY = 4
"""An answer this many times the expected length is a loop, and a higher cap would only feed it."""

_FIRST_RATIO = 1.5
"""An answer's length over its expected length, until answers show a higher ratio."""
_TRUSTED_AFTER = 20
_REMEMBERED = 200
_HEADROOM = 1.1
_ITEM_WEIGHT = 3
"""How many of an item's own candidates count for as much as the domain's whole record."""


class SamplingEstimator:
    """Shared by a domain's items in one worker."""

    def __init__(self) -> None:
        self._passed, self._checked = 4, 5
        self._ratios: deque[float] = deque(maxlen=_REMEMBERED)
        self._ratio = _FIRST_RATIO
        self.least_caps: dict[str, int] = {}
        """By model, the least cap for rulings and extractions. It is set once reasoning has used up a smaller one."""

    def saw_verdict(self, passed: bool) -> None:
        self._passed += passed
        self._checked += 1

    def saw_length(self, expected: int, tokens: float) -> None:
        self._ratios.append(tokens / expected)
        if len(self._ratios) < _TRUSTED_AFTER:
            self._ratio = max(self._ratio, tokens / expected)
        else:
            # The second longest: one rambling answer should not raise the price of two hundred requests.
            self._ratio = heapq.nlargest(2, self._ratios)[1]

    def cap(self, expected: int) -> int:
        """Providers charge the cap against the token quota up front, so a tight one buys throughput."""
        # The longest of few answers says less about the next than the longest of many.
        doubt = 6 / len(self._ratios) if len(self._ratios) >= _TRUSTED_AFTER else 0
        return math.ceil(expected * self._ratio * (_HEADROOM + doubt))

    def candidates(self, prompt_tokens: int, cap: int, failed: int) -> int:
        """The number that buys a passing candidate for the fewest tokens, after `failed` that did not pass."""
        misses = 1 - self._passed / self._checked * _ITEM_WEIGHT / (_ITEM_WEIGHT + failed)
        return min(range(1, MOST_CANDIDATES + 1), key=lambda n: (prompt_tokens + n * cap) / (1 - misses**n))


class OutputCap:
    """One item's limit on the tokens of a candidate."""

    def __init__(self, estimator: SamplingEstimator, expected: int, fixed: int | None) -> None:
        self._estimator, self._expected, self._fixed = estimator, expected, fixed
        self._least = 0

    @property
    def tokens(self) -> int:
        return self._fixed or min(max(self._estimator.cap(self._expected), self._least), LARGEST_CAP)

    def record_length(self, answer: Answer) -> None:
        """Of its longest candidate. The endpoint counts only the tokens of all of them together."""
        sizes = [estimate_tokens(choice.text) for choice in answer.choices]
        self._estimator.saw_length(self._expected, min(answer.completion_tokens * max(sizes) / sum(sizes), answer.cap))

    def raise_if_too_tight(self, answer: Answer, candidates: Sequence[Candidate]) -> int:
        """Returns how many of the answer's candidates were cut off and could be whole under the higher cap."""
        if answer.cap >= (self._fixed or LARGEST_CAP) or answer.completion_tokens < answer.cap * 0.7:
            return 0
        texts = (one.verdict.query for one in candidates if one.choice.cut_off)
        if cut_off := [text for text in texts if estimate_tokens(text) < RUNAWAY * self._expected]:
            was_reasoning = not all(cut_off)
            self._least = min(max(2 * answer.cap, CAP_FOR_REASONING * was_reasoning), LARGEST_CAP)
            self._estimator.saw_length(self._expected, (answer.cap + self._least) / 2)
        return len(cut_off)
