"""Runs that would undo or pay again for an earlier one's work. They say so, and wait to be told.

There are four: replacing personal data in an output that has kept it, a change of `--personal-data` that would rename
dialogues, judging the queries of format 1, and a rerun that has lost its `--model`.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from toqb_ray.analysis.trust import replaced_counts
from toqb_ray.checks.judge.planting import FIRST_PLANTED
from toqb_ray.checks.verdict import Verdict
from toqb_ray.corpora.files import InputFile, parts_of
from toqb_ray.corpora.public.fetch import is_pinned
from toqb_ray.engine.job import Job
from toqb_ray.engine.planning.reading import ItemReader, ReadStats
from toqb_ray.engine.preflight import first_items, prompt_size
from toqb_ray.errors import UsageError
from toqb_ray.llm.request import Reply
from toqb_ray.llm.spend import dollars
from toqb_ray.privacy.key import KEY_VARIABLE, is_saved
from toqb_ray.privacy.pseudonymiser import Pseudonymiser, without_personal_id
from toqb_ray.settings import Settings
from toqb_ray.store.layout import PRIVACY
from toqb_ray.store.manifest import DomainSummary, Manifest
from toqb_ray.store.objects.protocol import Store

_SAMPLE = 300
_TOKENS_OF_A_RULING, _TOKENS_OF_CALLS = 40, 150


def confirmation_needed(
    settings: Settings, job: Job, files: Sequence[InputFile], store: Store, manifest: Manifest
) -> str:
    """What the user has to decide, and by which option. Empty if the run can go on."""
    if files:
        _check_key_is_there(settings, store, manifest)
    questions = []
    if renaming := _renaming(settings, job, files, store, manifest):
        questions.append(renaming)
    elif files and (stored := _items_with_originals(settings, job, store, manifest)):
        questions.append(_cost_of_replacing(job, files, manifest, stored))
    if unjudged := _unjudged_queries(settings, job, manifest):
        questions.append(_cost_of_judging(job, files, unjudged))
    return "\n".join(filter(None, questions))


def forgotten_model(settings: Settings, job: Job, store: Store, manifest: Manifest) -> str:
    """The embedded model's unjudged queries must not take the place of a real model's. Empty if they would not."""
    if not settings.embedded or manifest.domains.keys().isdisjoint(job.tasks):
        return ""
    from toqb_ray.store.dataset import Dataset  # polars is slow to import

    dataset = Dataset(store, manifest)
    for name in (name for name in job.tasks if name in manifest.domains):
        if models := set(dataset.table(name, "queries", ["model"])["model"].unique()) - {None, settings.model_name}:
            return (
                f"The queries of {name} were written by {min(models)}, and with no --model the embedded model's would "
                f"replace them. Nothing was changed. Add --model {min(models)}, or choose another --output."
            )
    return ""


def _check_key_is_there(settings: Settings, store: Store, manifest: Manifest) -> None:
    has_stand_ins = any(one.personal.replaced for one in manifest.domains.values())
    if has_stand_ins and settings.personal_data != "keep" and not is_saved(store):
        raise UsageError(
            f"{store.root}/{PRIVACY} is missing. It has the key of the stand-ins for personal data, or the mark "
            f"of {KEY_VARIABLE}, and without it answers would be bought again. Put it back, or choose another output."
        )


def _items_with_originals(settings: Settings, job: Job, store: Store, manifest: Manifest) -> int:
    if settings.personal_data:
        return 0
    if not manifest.domains:  # its run never got as far as publishing
        return 0 if is_saved(store) else max(0, manifest.spend.requests - 1)  # less its probe
    return sum(one.plain.total for one in _continued(job, manifest).values() if one.keeps_personal_data)


def _continued(job: Job, manifest: Manifest) -> dict[str, DomainSummary]:
    """The output's domains that the job may add to."""
    may_be_renamed = not job.tasks.keys() <= manifest.domains.keys()
    return {name: one for name, one in manifest.domains.items() if name in job.tasks or may_be_renamed}


def _renaming(settings: Settings, job: Job, files: Sequence[InputFile], store: Store, manifest: Manifest) -> str:
    """A personal id is dropped only where personal data is replaced. Empty unless a row was made the other way."""
    keeps, private = settings.personal_data == "keep", [file for file in files if not is_pinned(file)]
    domains = _continued(job, manifest).items()
    others = [name for name, one in domains if one.personal.kept != (one.plain.total if keeps else 0)]
    if not (others and private):
        return ""
    from toqb_ray.store.dataset import Dataset  # polars is slow to import

    parts = (part for name in others for part in Dataset(store, manifest).parts(name, "items", ["dialogue_id"]))
    stored = {name for part in parts for name in part["dialogue_id"]}
    layouts = ItemReader([one.task for one in job.tasks.values()], None).layouts
    for file in private:
        for record in (record for part in parts_of(file, layouts) for record in part.read()):
            if (name := without_personal_id(record).id) != record.id and (name if keeps else record.id) in stored:
                return (
                    f"Some dialogues in {file.path} have personal data as their id, such as an email or a phone "
                    f"number, and their rows {'lack' if keeps else 'have'} those ids. An id never changes, so with "
                    f"personal data {'kept' if keeps else 'replaced'} they would get second rows. Nothing was bought "
                    f"now. Choose a new --output, or go on with --personal-data {'replace' if keeps else 'keep'}."
                )
    return ""


def _cost_of_replacing(job: Job, files: Sequence[InputFile], manifest: Manifest, stored: int) -> str:
    """Empty if no item would change."""
    reader, stats = ItemReader([one.task for one in job.tasks.values()], Pseudonymiser.of(None), _SAMPLE), ReadStats()
    if not any(map(reader.is_private, files)):
        return ""
    sample = [item for _, item, _ in reader.with_stand_ins(reader.all_originals(files, stats))]
    changed = [item.replaced for item in sample if item.replaced]
    if not changed and max(stats.counts.values(), default=0) < _SAMPLE:
        return ""
    share, spend = len(changed) / len(sample), manifest.spend
    part = share * stored / max(stored, manifest.rows)
    tokens = Reply((), round(part * spend.prompt_tokens), round(part * spend.completion_tokens))
    usd = job.generating_endpoint.usd(tokens)
    return (
        f"This output holds its dialogues as they were written, and personal data is now replaced unless told. "
        f"Nothing was bought now. {len(changed):,} of the first {len(sample):,} items would change "
        f"({replaced_counts(Counter(kind for kinds in changed for kind in kinds))}). So up to about "
        f"{round(share * stored):,} of its {stored:,} would be bought again, which by its spend so far is "
        f"{round(part * spend.requests):,} requests and {round(part * spend.tokens):,} tokens"
        f"{f', or {dollars(usd)}' if usd else ''}. To go on as before, add --personal-data keep. With "
        "--personal-data replace the rows get stand-ins and need reviewing again, but the journal and the reviews "
        "keep the originals: for an output with none, choose a new --output."
    )


def _unjudged_queries(settings: Settings, job: Job, manifest: Manifest) -> dict[str, int]:
    """By domain, the queries of format 1 that a judge would be paid to read, though nobody named one."""
    own, stored = settings.model_dump(mode="json")["judge"], manifest.settings.get("judge")
    is_as_before = isinstance(own, dict) and isinstance(stored, dict) and own["model"] == stored.get("model")
    if not job.judge or settings.judge_is_given or not (own is None or is_as_before):
        return {}
    if manifest.format_version == 1 and not manifest.domains:  # its run never got as far as publishing
        counts = dict.fromkeys(job.tasks, (manifest.spend.requests - 1) // len(job.tasks))  # less its probe
    else:
        waiting = {name: one.counts for name, one in manifest.domains.items() if one.awaits_judge and name in job.tasks}
        counts = {name: one.verified + one.unverified for name, one in waiting.items()}
    return counts if any(count > 0 for count in counts.values()) else {}


def _cost_of_judging(job: Job, files: Sequence[InputFile], stored: Mapping[str, int]) -> str:
    """`stored` counts the queries by task. The size of their requests is estimated from each task's first items."""
    requests = tokens = 0
    prices: list[float | None] = []
    samples = first_items(job, files)
    for name, count in stored.items():
        items, positions = samples[name], job.tasks[name].policy.planted
        planted = min(FIRST_PLANTED // len(stored), count + 1) + sum(at < count for at in positions)
        rulings = [one.ruling_prompt(Verdict("word " * one.length)).messages for one in items]
        extractions = [prompt.messages for one in items if (prompt := one.extraction_prompt())]
        extracted = round(count * len(extractions) / max(len(items), 1))
        # Queries share a request and its instruction. A planted fault never shares one with its own query.
        shared = math.ceil(count / job.cases_a_ruling)
        for endpoint, prompts, reply, cases, number in (
            (job.judging_endpoint, rulings, _TOKENS_OF_A_RULING, count + planted, shared + planted),
            (job.generating_endpoint, extractions, _TOKENS_OF_CALLS, extracted, extracted),
        ):
            if prompts and cases:
                instruction = fmean(prompt_size(messages[:1]) for messages in prompts)
                case = fmean(map(prompt_size, prompts)) - instruction
                used = Reply((), round(number * instruction + cases * case), cases * reply)
                requests, tokens = requests + number, tokens + used.prompt_tokens + used.completion_tokens
                prices.append(endpoint.usd(used))
    usd = f", or {dollars(sum(filter(None, prices)))}" if prices and None not in prices else ""
    return (
        f"This output's {sum(stored.values()):,} queries are from 0.1.0, and have no judged gold. Nothing was "
        f"bought now. Judging them would take about {requests:,} requests and {tokens:,} tokens{usd}, and new queries "
        f"for those that fail. To go on, add --judge {job.judge}, or --judge none to leave it to the rules."
    )
