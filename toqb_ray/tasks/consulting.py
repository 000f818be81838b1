"""The requests about an item that write no query: its extraction, and a judge's rulings."""

from collections import defaultdict

from msgspec import Struct

from toqb_ray.ids import digest
from toqb_ray.llm.request import Choice, Request, estimate_tokens
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.estimator import SamplingEstimator
from toqb_ray.tasks.task import Wording

LARGEST_CAP = 16384
CAP_FOR_REASONING = 2048
RUNAWAY = 4
"""An answer this many times the expected length is a loop, and more room would only feed it."""


class Ask(Struct, frozen=True, gc=False):
    request: Request
    filing: Answer
    """What the journal will say of the answer, but for its content."""


class Consultations:
    def __init__(self, key: str, estimator: SamplingEstimator) -> None:
        self._key, self._estimator = key, estimator
        self._answers: dict[str, list[Answer]] = defaultdict(list)

    def take(self, answer: Answer) -> None:
        if answer.choices:
            self._answers[answer.judged or answer.extracted].append(answer)

    def reply(self, model: str, wording: Wording, room: int, *, of_judge: bool) -> Choice | Ask:
        """The one that was bought, or else how to buy it. `room` is the tokens that it should take."""
        case = digest(model, wording.messages)
        cap = max(room, self._estimator.least_caps.get(model, 0))
        if answers := self._answers.get(case):
            last = min(answers, key=lambda answer: (answer.choices[0].cut_off, -answer.cap))
            shown = estimate_tokens(last.choices[0].text.partition("<think>")[0])
            if not last.choices[0].cut_off or last.cap >= LARGEST_CAP or shown > RUNAWAY * room:
                return last.choices[0]
            cap = min(max(4 * last.cap, CAP_FOR_REASONING), LARGEST_CAP)
            if shown < room / 2:
                self._estimator.least_caps[model] = max(CAP_FOR_REASONING, self._estimator.least_caps.get(model, 0))
        kind = {"judged" if of_judge else "extracted": case}
        filing = Answer("", self._key, model, cap=cap, **kind)  # type: ignore[arg-type]
        return Ask(Request(model, wording.messages, 1, cap, {"temperature": 0}, wording.schema), filing)
