"""What is sent as one request: one item's, or the rulings of several items. Each item still gets its own answer."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.judge.groups import group_schema, join_cases, split_rulings
from toqb_ray.llm.request import Choice, Reply, Request
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.rounds.requests import PendingRequest
from toqb_ray.tasks.rounds.sampling import LARGEST_CAP

_MOST_BYTES = 24_000
"""Of a request's cases. Long ones gain little from sharing an instruction, and would fill a small model's context."""


class Bundle(Struct, frozen=True, gc=False):
    request: Request
    blank_answers: tuple[Answer, ...]

    @classmethod
    def of(cls, pending: Sequence[PendingRequest]) -> "Bundle":
        first, blank_answers = pending[0].request, tuple([one.blank_answer for one in pending])
        if len(pending) == 1:
            return cls(first, blank_answers)
        messages = join_cases(first.messages[0], [one.request.messages[1] for one in pending])
        cap = min(sum(one.request.cap for one in pending), LARGEST_CAP)
        schema = first.schema and group_schema(first.schema)
        return cls(replace(first, messages=messages, cap=cap, schema=schema), blank_answers)

    def answers(self, id: str, reply: Reply, usd: float | None) -> list[Answer]:
        """One for each item. They share the cost evenly, and only the first counts as a request."""
        if (count := len(self.blank_answers)) == 1 or not reply.choices:
            return [self.blank_answers[0].filled(id, reply, usd)]
        choice, shown = reply.choices[0], "".join(message.content for message in self.request.messages[1:])
        texts, answers = split_rulings(choice.text, count, shown), []
        for at, (blank_answer, text) in enumerate(zip(self.blank_answers, texts, strict=True)):
            tokens = ((total + at) // count for total in (reply.prompt_tokens, reply.completion_tokens))
            share = Reply((Choice(text, choice.cut_off and not text),), next(tokens), next(tokens))
            answers.append(replace(blank_answer.filled(f"{id}.{at}", share, usd and usd / count), shared=at > 0))
        return answers


def may_share_a_request(one: PendingRequest) -> bool:
    """A second request about a case goes alone, since the group's reply has not served it."""
    return bool(one.blank_answer.judged) and len(one.request.messages) == 2


def group_requests(pending: Sequence[PendingRequest], most: int) -> list[list[int]]:
    """For each bundle, the indexes of the requests that go in it. Those in one have the same system message."""
    alike: dict[str, list[list[int]]] = defaultdict(lambda: [[]])
    for at, one in enumerate(pending):
        groups = alike[one.request.messages[0].content if may_share_a_request(one) else str(at)]
        size = sum(len(pending[other].request.messages[-1].content.encode()) for other in [*groups[-1], at])
        if len(groups[-1]) == most or (groups[-1] and size > _MOST_BYTES):
            groups.append([])
        groups[-1].append(at)
    return [group for groups in alike.values() for group in groups]
