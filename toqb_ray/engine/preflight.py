"""From settings to a job, by way of every check that can be made without Ray."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from toqb_ray.engine.in_process import wait_for
from toqb_ray.engine.job import Assignment, Job
from toqb_ray.errors import UsageError
from toqb_ray.llm.dialect import MOST_CANDIDATES
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.quota import Lane
from toqb_ray.llm.request import Message, Request
from toqb_ray.llm.spend import Amount, Spend
from toqb_ray.llm.weights import ensure_model
from toqb_ray.settings import Settings
from toqb_ray.store.journal import Answer, Index, new_id
from toqb_ray.tasks.domain import load_domain
from toqb_ray.tasks.summarise import Summarise
from toqb_ray.tasks.task import Task

_GREETING = (Message("user", "Say OK."),)
_GREETING_CAP = 16


def load_tasks(settings: Settings) -> list[Task]:
    if not settings.domains:
        raise UsageError("No domain is given. Add --domain, with a name from `toqb domain list` or a YAML file.")
    if not settings.input:
        raise UsageError("No input is given. Add --input, with a corpus file, a folder, a glob or s3://…")
    tasks: dict[str, Task] = {}
    for source in dict.fromkeys(settings.domains):
        domain = load_domain(source)
        if domain.name.lower() in tasks:
            raise UsageError(f"Two domains are named {domain.name}. Give {source} a `name` of its own.")
        tasks[domain.name.lower()] = Summarise(domain, guided=settings.embedded)
    return list(tasks.values())


def draft_job(settings: Settings, tasks: Sequence[Task], output: str | None) -> Job:
    """The job, before its endpoints have been heard from."""
    endpoints = settings.generators()
    generating = judging = tuple(range(len(endpoints)))
    if judge := settings.own_judge():
        endpoints, judging = [*endpoints, judge], (len(endpoints),)
    assignments = {task.name: Assignment(task, settings.policy(task)) for task in tasks}
    return Job(assignments, tuple(map(Lane, endpoints)), generating, judging, settings.timeout, output)


def budget_left(settings: Settings, index: Index) -> Amount:
    """A budget covers all runs on an output. Answers bought with no price given count at today's."""
    price = settings.generators()[0].price
    unpriced = sum(index.unpriced.values(), Spend())
    usd = index.spend.usd + (price.of(unpriced.prompt_tokens, unpriced.completion_tokens) if price else 0)
    return settings.budget - Amount(index.spend.tokens, usd)


class Greeting:
    """The run's first word with its endpoints."""

    def __init__(self, job: Job, note: Callable[[str], None]) -> None:
        self.lanes = list(job.lanes)
        self.answers: list[Answer] = []
        self.exhausted = ""
        self._job = job
        self._note = note

    def hold(self, known_good: bool, budget: Amount) -> None:
        from toqb_ray.llm.probe import Terms, Unreachable, probe  # the SDK is slow to import

        if any(lane.endpoint.embedded for lane in self.lanes):
            ensure_model()
        remote = {number: lane.endpoint for number, lane in enumerate(self.lanes) if not lane.endpoint.embedded}
        requests = {number: self._request(number, endpoint) for number, endpoint in remote.items()}
        most = sum((_most(remote[number], request) for number, request in requests.items()), Amount())
        free = known_good or not budget.covers(most)

        async def greet_all() -> list[Any]:
            greetings = (probe(remote[number], request, free) for number, request in requests.items())
            return await asyncio.gather(*greetings, return_exceptions=True)

        results = dict(zip(remote, wait_for(greet_all()), strict=True))
        for number, terms in results.items():
            if isinstance(terms, Terms):
                self.lanes[number] = Lane(remote[number], terms.dialect, terms.limits)
                if reply := terms.reply:
                    price, used = remote[number].price, (reply.prompt_tokens, reply.completion_tokens)
                    self.answers.append(
                        Answer(new_id(), "", requests[number].model, (), *used, price.of(*used) if price else None)
                    )
        for group in {self._job.generating, self._job.judging}:
            heard = [results.get(number, Terms()) for number in group]
            live = [terms for terms in heard if isinstance(terms, Terms)]
            for error in (terms for terms in heard if not isinstance(terms, Terms)):
                if not (live and isinstance(error, Unreachable)):
                    raise error
                self._note(f"{error} The run starts with the others.")
            if all(terms.exhausted for terms in live):
                self.exhausted = live[0].exhausted

    def _request(self, lane: int, endpoint: Endpoint) -> Request:
        policy = next(iter(self._job.assignments.values())).policy
        if lane not in self._job.generating:
            return Request(endpoint.model or policy.model, _GREETING, 1, _GREETING_CAP)
        n = MOST_CANDIDATES if policy.candidates == "auto" else policy.candidates
        return Request(endpoint.model or policy.model, _GREETING, n, _GREETING_CAP, policy.sampling)


def _most(endpoint: Endpoint, request: Request) -> Amount:
    tokens = request.most_prompt_tokens, request.n * request.cap
    return Amount(sum(tokens), endpoint.price.of(*tokens) if endpoint.price else 0)
