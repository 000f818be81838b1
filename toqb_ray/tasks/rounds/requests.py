"""The requests about an item that write no query: its extraction, and a judge's rulings."""

from collections import defaultdict
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.ids import digest
from toqb_ray.llm.parameters import deciding, for_reading
from toqb_ray.llm.request import Choice, Request, estimate_tokens
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.rounds.sampling import SamplingEstimator
from toqb_ray.tasks.task import Prompt

LARGEST_CAP = 16384
CAP_FOR_REASONING = 2048
RUNAWAY = 4
"""An answer this many times the expected length is a loop, and more room would only feed it."""


class PendingRequest(Struct, frozen=True, gc=False):
    request: Request
    blank_answer: Answer
    """What the journal will say of the answer, but for its content."""


class AuxiliaryRequests:
    def __init__(
        self, blank: Answer, estimator: SamplingEstimator, of_writer: dict[str, Any], of_judge: dict[str, Any]
    ) -> None:
        """`blank` is what every filing of the item says. The last two are each model's parameters."""
        self._blank, self._estimator = blank, estimator
        self._of_writer, self._of_judge = of_writer, of_judge
        self._answers: dict[str, list[Answer]] = defaultdict(list)

    def take(self, answer: Answer) -> None:
        if answer.choices:
            self._answers[answer.judged or answer.extracted].append(answer)

    def reply(self, model: str, wording: Prompt, room: int, *, of_judge: bool) -> Choice | PendingRequest:
        """The one that was bought, or else how to buy it. `room` is the tokens that it should take."""
        parameters = self._of_judge if of_judge else for_reading(self._of_writer)
        case = digest(model, wording.messages, *sorted(deciding(parameters).items()))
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
        blank_answer = replace(self._blank, model=model, cap=cap, **kind)
        return PendingRequest(
            Request(model, wording.messages, 1, cap, {"temperature": 0} | parameters, wording.schema), blank_answer
        )
