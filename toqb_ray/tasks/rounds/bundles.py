"""One request for one ask, or for the rulings of several items. Either way each item gets an answer of its own."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.judge.groups import group_schema, join_cases, split_rulings
from toqb_ray.llm.request import Choice, Reply, Request
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.rounds.requests import LARGEST_CAP, PendingRequest

_MOST_BYTES = 24_000
"""Of the cases in a request. Long ones gain little from company, and would fill a small model's context."""


class Bundle(Struct, frozen=True, gc=False):
    request: Request
    blank_answers: tuple[Answer, ...]

    @classmethod
    def of(cls, asks: Sequence[PendingRequest]) -> "Bundle":
        first, blank_answers = asks[0].request, tuple([ask.blank_answer for ask in asks])
        if len(asks) == 1:
            return cls(first, blank_answers)
        messages = join_cases(first.messages[0], [ask.request.messages[1] for ask in asks])
        cap = min(sum(ask.request.cap for ask in asks), LARGEST_CAP)
        return cls(
            replace(first, messages=messages, cap=cap, schema=first.schema and group_schema(first.schema)),
            blank_answers,
        )

    def answers(self, id: str, reply: Reply, usd: float | None) -> list[Answer]:
        """They share the cost evenly. The first counts as the request."""
        if (count := len(self.blank_answers)) == 1 or not reply.choices:
            return [self.blank_answers[0].filled(id, reply, usd)]
        choice, shown = reply.choices[0], "".join(message.content for message in self.request.messages[1:])
        answers = []
        for at, (blank_answer, text) in enumerate(
            zip(self.blank_answers, split_rulings(choice.text, count, shown), strict=True)
        ):
            tokens = ((total + at) // count for total in (reply.prompt_tokens, reply.completion_tokens))
            share = Reply((Choice(text, choice.cut_off and not text),), next(tokens), next(tokens))
            answers.append(replace(blank_answer.filled(f"{id}.{at}", share, usd and usd / count), shared=at > 0))
        return answers


def may_share_a_request(ask: PendingRequest) -> bool:
    """A second request about a case goes alone, since the group's reply has not served it."""
    return bool(ask.blank_answer.judged) and len(ask.request.messages) == 2


def group_requests(asks: Sequence[PendingRequest], most: int) -> list[list[int]]:
    """The places of the asks that go in each request."""
    alike: dict[str, list[list[int]]] = defaultdict(lambda: [[]])
    for at, ask in enumerate(asks):
        groups = alike[ask.request.messages[0].content if may_share_a_request(ask) else str(at)]
        size = sum(len(asks[one].request.messages[-1].content.encode()) for one in [*groups[-1], at])
        if len(groups[-1]) == most or (groups[-1] and size > _MOST_BYTES):
            groups.append([])
        groups[-1].append(at)
    return [group for groups in alike.values() for group in groups]
