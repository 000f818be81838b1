"""A request that an item needs, and the requests that generate no query: extractions and the judge's rulings."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.ids import digest
from toqb_ray.llm.parameters import deciding, for_reading
from toqb_ray.llm.request import Choice, Request, estimate_tokens
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.rounds.policy import RoundPolicy
from toqb_ray.tasks.rounds.sampling import CAP_FOR_REASONING, LARGEST_CAP, RUNAWAY, SamplingEstimator
from toqb_ray.tasks.task import Prompt


class PendingRequest(Struct, frozen=True, gc=False):
    request: Request
    blank_answer: Answer
    """The answer's record in the journal, with the reply still to be filled in."""


class AuxiliaryRequests:
    """One item's. An answer is found again by a digest of its model, messages and parameters."""

    def __init__(self, blank: Answer, estimator: SamplingEstimator, policy: RoundPolicy) -> None:
        """`blank` has the fields that all of the item's answers share."""
        self._blank, self._least_caps, self._policy = blank, estimator.least_caps, policy
        self._answers: dict[str, list[Answer]] = defaultdict(list)

    def take(self, answer: Answer) -> None:
        if answer.choices:
            self._answers[answer.judged or answer.extracted].append(answer)

    def reply(self, kind: Literal["judged", "extracted"], prompt: Prompt, expected: int) -> Choice | PendingRequest:
        """The reply if there is one, or else the request for it. One that was cut off is asked for with a higher cap.

        `kind` is the field of `Answer` that holds the digest, and `expected` is the reply's length in tokens.
        """
        model, parameters = self._policy.model, for_reading(self._policy.sampling)
        if kind == "judged" and self._policy.judge:
            model, parameters = self._policy.judge, self._policy.judge_parameters
        key = digest(model, prompt.messages, *sorted(deciding(parameters).items()))
        cap = max(expected, self._least_caps.get(model, 0))
        if answers := self._answers.get(key):
            best = min(answers, key=lambda answer: (answer.choices[0].cut_off, -answer.cap))
            visible = estimate_tokens(best.choices[0].text.partition("<think>")[0])
            if not best.choices[0].cut_off or best.cap >= LARGEST_CAP or visible > RUNAWAY * expected:
                return best.choices[0]
            cap = min(max(4 * best.cap, CAP_FOR_REASONING), LARGEST_CAP)
            if visible < expected / 2:  # reasoning used up the cap, and would for every other item
                self._least_caps[model] = CAP_FOR_REASONING
        request = Request(model, prompt.messages, 1, cap, {"temperature": 0} | parameters, prompt.schema)
        return PendingRequest(request, replace(self._blank, model=model, cap=cap, **{kind: key}))
