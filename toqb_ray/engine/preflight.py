"""From settings to a job."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from toqb_ray.checks.judge.planting import planted_positions
from toqb_ray.corpora.files import InputFile, find_files
from toqb_ray.engine.job import Assignment, Job
from toqb_ray.engine.plan import Plan
from toqb_ray.errors import UsageError
from toqb_ray.llm.quota import Lane
from toqb_ray.llm.spend import Amount
from toqb_ray.settings import Settings
from toqb_ray.store.journal import Index
from toqb_ray.store.locations import absolute
from toqb_ray.store.manifest import COMPARISONS, is_ours
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import fetched_input, find_domains, load_domain
from toqb_ray.tasks.domain_task import PreparedSource
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.pools import AnyTask, with_pool
from toqb_ray.tasks.task import Task


def load_domains(settings: Settings) -> list[Domain]:
    if not settings.domains:
        raise UsageError("No domain is given. Add --domain, with a name from `toqb domain list` or a YAML file.")
    domains: dict[str, Domain] = {}
    for source in find_domains(settings.domains):
        domain = load_domain(source)
        if domains.setdefault(domain.name.lower(), domain) is not domain:
            raise UsageError(f"Two domains are named {domain.name}. Give {source} a `name` of its own.")
    return list(domains.values())


def load_tasks(settings: Settings) -> list[Task]:
    return [equipped(task_for(domain, guided=settings.embedded), settings) for domain in load_domains(settings)]


def equipped(task: AnyTask, settings: Settings, domain: str = "") -> Task:
    """The task with its pool of examples, if the run has one."""
    if settings.output and absolute(settings.output) in map(absolute, settings.examples):
        raise UsageError(
            f"--examples cannot be the run's own output: as {settings.output} grew, prompts would change and "
            "be bought again. Choose another --output."
        )
    return with_pool(task, settings.examples, settings.retrieval, lambda: need_input(settings), domain)


def need_input(settings: Settings) -> list[str]:
    readers = [domain for domain in load_domains(settings) if task_for(domain).own_records(0) is None]
    if settings.input and not readers:
        raise UsageError(f"{', '.join(settings.domains)} draws its own meanings, and reads no input. Drop --input.")
    return list(settings.input) or fetched_input(readers)


def input_files(settings: Settings, tasks: Sequence[Task]) -> list[InputFile]:
    """An output that lies inside an input folder is not more input."""
    if not settings.input and all(task.own_items(0) is not None for task in tasks):
        return []
    own = absolute(settings.output) if settings.output else ""
    outputs = {own, own.rpartition(f"/{COMPARISONS}/")[0]} - {""}
    return [
        file
        for file in find_files(need_input(settings))
        if file.named or not any(is_ours(output, file.path) for output in outputs)
    ]


def need_output(settings: Settings) -> str:
    if not settings.output:
        raise UsageError("No output is given. Add --output, with a folder or s3://…")
    return absolute(settings.output)


def draft_job(settings: Settings, tasks: Sequence[Task], output: str | None, plants: bool = True) -> Job:
    """The job, before its endpoints have been heard from."""
    endpoints = settings.generators()
    generating = judging = tuple(range(len(endpoints)))
    if judge := settings.own_judge():
        endpoints, judging = [*endpoints, judge], (len(endpoints),)
    assignments = {}
    positions = planted_positions() if plants and settings.judge_model else []
    for turn, task in enumerate(tasks):
        # The tasks take turns, so a run plants as many with many domains as with one.
        planted = frozenset(at // len(tasks) for at in positions if at % len(tasks) == turn)
        assignments[task.name] = Assignment(task, replace(settings.policy(task), planted=planted))
    return Job(assignments, tuple(map(Lane, endpoints)), generating, judging, settings.timeout, output)


def gold_notices(settings: Settings, plan: Plan) -> Iterator[str]:
    for name, share in plan.shares.items() if settings.embedded else ():
        items = (share.task.prepare_item(item) for item in plan.first_items(name))
        if any(isinstance(one, PreparedSource) and one.check("", False).calls is None for one in items):
            yield (
                f"{name}: the embedded model cannot find calls in dialogues that have no annotations or tool calls, so "
                "those will give queries with no gold, which cannot be scored. For gold, give --model."
            )


def budget_used(settings: Settings, index: Index) -> Amount:
    """A budget covers all runs on an output. Answers bought with no price given count at today's."""
    unpriced = settings.generators()[0].usd(index.unpriced.prompt_tokens, index.unpriced.completion_tokens)
    return Amount(index.spend.tokens, index.spend.usd + (unpriced or 0)) + index.presumed


def budget_left(settings: Settings, index: Index) -> Amount:
    return settings.budget - budget_used(settings, index)
