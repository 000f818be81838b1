"""From settings to tasks, input files and a job. A mistake in them is found here, before anything is spent."""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from toqb_ray.checks.judge.planting import FIRST_PLANTED, planted_positions
from toqb_ray.checks.variants import Variant
from toqb_ray.corpora.files import InputFile, find_files
from toqb_ray.engine.job import Job, JobTask
from toqb_ray.engine.planning.reading import ItemReader, ReadStats
from toqb_ray.errors import UsageError
from toqb_ray.ids import digest
from toqb_ray.llm.pacing.quota import EndpointState
from toqb_ray.llm.request import Message, Request
from toqb_ray.llm.spend import Amount
from toqb_ray.paths import PACKAGE
from toqb_ray.settings import Settings
from toqb_ray.store.layout import COMPARISONS, is_ours
from toqb_ray.store.objects.locations import absolute
from toqb_ray.store.writer import Writer
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import fetched_input, load_domains_from
from toqb_ray.tasks.domain_task import AnyTask, DomainTask, PreparedSource
from toqb_ray.tasks.example_pools import with_pool
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.personal_data import pseudonymiser_for
from toqb_ray.tasks.task import Task
from toqb_ray.tasks.variants.names import unknown_variant, variant_named

_FIRST_ITEMS = 64


def load_domains(settings: Settings) -> list[Domain]:
    if not settings.domains:
        raise UsageError("No domain is given. Add --domain, with a name from `toqb domain list` or a YAML file.")
    domains: dict[str, Domain] = {}
    for source, domain in load_domains_from(settings.domains):
        if domains.setdefault(domain.name.lower(), domain) is not domain:
            raise UsageError(f"Two domains are named {domain.name}. Give {source} a `name` of its own.")
    return list(domains.values())


def load_tasks(settings: Settings) -> list[Task]:
    return [with_examples(task_for(domain, guided=settings.embedded), settings) for domain in load_domains(settings)]


def with_examples(task: AnyTask, settings: Settings) -> AnyTask:
    """The task with its pool of examples, if the run has one."""
    if settings.output and absolute(settings.output) in map(absolute, settings.examples):
        raise UsageError(
            f"--examples cannot be the run's own output: as {settings.output} grew, prompts would change and "
            "be bought again. Choose another --output."
        )
    pseudonymiser = pseudonymiser_for(settings.personal_data, settings.output) if settings.examples else None
    return with_pool(task, settings.examples, settings.retrieval, lambda: need_input(settings), pseudonymiser)


def need_input(settings: Settings) -> list[str]:
    domains = load_domains(settings)
    readers = [domain for domain in domains if task_for(domain).own_records(0) is None]
    if settings.input and not readers:
        raise UsageError(
            f"{', '.join(one.name for one in domains)} draws its own meanings, and reads no input. Drop --input."
        )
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
    """The job, before the probe has added what it learns of each endpoint."""
    endpoints = settings.generators()
    generating = judging = tuple(range(len(endpoints)))
    if judge := settings.own_judge():
        endpoints, judging = [*endpoints, judge], (len(endpoints),)
    own, variants = {}, _variants(settings, tasks)
    positions = planted_positions() if plants and settings.judge_model else []
    if positions and settings.in_batches:  # no item can wait for the judge's trial
        positions += range(FIRST_PLANTED)
    for turn, task in enumerate(tasks):
        # The tasks take turns, so a run plants as many with many domains as with one.
        planted = frozenset(at // len(tasks) for at in positions if at % len(tasks) == turn)
        policy = settings.policy(task)
        version = digest(task.version, policy, code_digest("tasks", "checks", "language", "retrieval", "evaluation"))
        own[task.name] = JobTask(task, replace(policy, planted=planted), version, variants.get(task.name, ()))
    return Job(
        own,
        tuple(map(EndpointState, endpoints)),
        generating,
        judging,
        settings.timeout,
        output,
        cases_a_ruling=settings.cases_a_ruling,
    )


def _variants(settings: Settings, tasks: Sequence[Task]) -> dict[str, tuple[Variant, ...]]:
    """By domain. A style is for the domains that describe it."""
    styles = {task.name: task.domain.variants for task in tasks if isinstance(task, DomainTask)}
    every = {name: text for own in styles.values() for name, text in own.items()}
    names = dict.fromkeys(settings.variants if styles else ())
    if unknown := [unknown_variant(name, every) for name in names if not variant_named(name, every)]:
        raise UsageError("\n".join(unknown))
    if names and settings.embedded:
        raise UsageError("The embedded model is too small to reword a query. Give --model, or drop --variants.")
    if not settings.judge_model and (unread := [name for name in names if name != "terse"]):
        raise UsageError(
            f"Only a judge can verify these variants: {', '.join(unread)}. The rules alone can check `terse`. "
            "Drop them, or --judge none."
        )
    return {domain: tuple(filter(None, (variant_named(name, own) for name in names))) for domain, own in styles.items()}


@cache
def code_digest(*folders: str) -> str:
    """New checks judge stored answers again, whether they come with a release or with an edit."""
    files = (path for folder in folders for path in sorted((PACKAGE / folder).rglob("*.*")))
    return digest([path.read_bytes() for path in files if path.suffix != ".pyc"])


def first_items(job: Job, files: Sequence[InputFile]) -> dict[str, list[PreparedSource]]:
    """A sample of each task's items, for estimates. They still have their personal data, and must not be sent."""
    first: dict[str, list[PreparedSource]] = {name: [] for name in job.tasks}
    reader = ItemReader([one.task for one in job.tasks.values()], None, _FIRST_ITEMS)
    for name, item, _ in reader.all_originals(files, ReadStats()):
        if isinstance(prepared := job.tasks[name].task.prepare_item(item), PreparedSource):
            first[name].append(prepared)
    return first


def prompt_size(messages: tuple[Message, ...]) -> int:
    """In tokens, as estimated."""
    return Request("", messages, 1, 0).prompt_tokens


def gold_notices(settings: Settings, job: Job, files: Sequence[InputFile]) -> Iterator[str]:
    for name, items in first_items(job, files).items() if settings.embedded else ():
        if any(one.check("", False).calls is None for one in items):
            yield (
                f"{name}: the embedded model cannot find calls in dialogues that have no annotations or tool calls, so "
                "those will give queries with no gold, which cannot be scored. For gold, give --model."
            )


def budget_left(settings: Settings, writer: Writer) -> Amount:
    """A budget covers all runs on an output. Answers that had no price count at today's, and batches at their most."""
    ledger, batches = writer.ledger, writer.manifest.batches.values()
    unpriced = settings.generators()[0].usd(ledger.spend.unpriced)
    return settings.budget - sum((one.most for one in batches if one.pending), ledger.used + Amount(0, unpriced or 0))
