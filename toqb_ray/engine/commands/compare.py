"""The paper's prompt study: the same items asked for in several ways, each a domain of one output.

- An entrant's domain is named by a digest of all that decides its rows: the input, the selection, the prompt, the
  models and the checks. So it holds no row of another comparison, and the same command takes it up where it stopped.
- Answers are kept by what was asked, and not by domain, so a new name buys nothing again.
- The page is deleted once the options are accepted, and written last. So no earlier one stands in for it.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace as copied
from itertools import product
from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.analysis.comparison import ComparedInput, Comparison, EntrantSetup, compare, write_page
from toqb_ray.config import validate
from toqb_ray.corpora import plugins
from toqb_ray.corpora.io.content import decoded_text
from toqb_ray.engine.planning.fingerprints import domain_fingerprints
from toqb_ray.engine.preflight import draft_job, input_files, load_domains, need_output, with_examples
from toqb_ray.engine.progress import Summary, Watcher
from toqb_ray.engine.run import run
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.ids import digest, new_id
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.spend import Spend
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.settings import Settings, load_settings, with_overrides
from toqb_ray.store.commits import read_manifest
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import COMPARISON_PAGE, COMPARISONS
from toqb_ray.store.lock import copying_dialogues
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.objects.locations import absolute, open_store, read_bytes
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import is_yaml
from toqb_ray.tasks.domain_task import AnyTask
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.preprocess import Preprocess

_COMMON = ("domains", "input", "limit", "sample", "seed", "target", "variants", "personal_data")
"""A model's run file cannot change these, or its entrants would get other items."""


class Factors(Struct, frozen=True):
    """Every combination is tried. One that is left empty stays as the domain and the settings have it."""

    preprocess: Sequence[str] = ()
    formats: Sequence[str] = ()
    templates: Sequence[str] = ()
    shots: Sequence[str] = ()
    methods: Sequence[str] = ()
    models: Sequence[str] = ()


class ComparisonRun(Struct, frozen=True):
    summary: Summary
    """Of the last model's run, with the spend of all."""
    comparisons: list[Comparison] = []
    page: str = ""
    """Neither, if the store has failed."""


def run_comparison(settings: Settings, factors: Factors, watcher: Watcher) -> ComparisonRun:
    with copying_dialogues(open_store(need_output(settings))) as check_lock:
        return _compare(settings, factors, watcher, check_lock)


def _compare(settings: Settings, factors: Factors, watcher: Watcher, check_lock: Callable[[], None]) -> ComparisonRun:
    # Retries change the prompt and `auto` varies the candidates, and either would blur what is being compared.
    candidates = 1 if settings.candidates == "auto" else settings.candidates
    parent = read_manifest(open_store(need_output(settings))) or Manifest()
    # In an output of its own, no entrant is helped by answers that a run has bought, and none joins its queries.
    store = open_store(output := f"{need_output(settings).rstrip('/')}/{COMPARISONS}/{candidates}")
    if settings.target:
        raise UsageError("--target would give each entrant other items. Give --limit or --sample in its place.")
    settings = settings.model_copy(update={"retries": 0, "candidates": candidates, "output": output, "variants": ()})
    before = read_manifest(store) or Manifest()
    forgotten = sorted({one.content for one in (*parent.forgotten, *before.forgotten)})
    runs = [(its, _entries(model, its, factors, forgotten)) for model, its in _models(settings, factors.models)]
    domains = _by_domain([entry for _, entries in runs for entry in entries])

    store.delete([COMPARISON_PAGE])
    spend = Spend()
    for its_settings, entries in runs:
        summary = run(its_settings, watcher, [one.task for one in entries], parent.forgotten)
        if summary.obstacle == "refusals":  # here that is a result
            summary = replace(summary, stopped="", obstacle=None)
        summary = replace(summary, spend=(spend := spend + summary.spend))
        if not summary.complete:
            break

    outcome = ComparisonRun(summary)
    dataset, stopped = Dataset(store, summary.manifest), _why_stopped(summary)
    try:
        comparisons = [compare(dataset, own, _input(settings, own[0].task), stopped) for own in domains]
        check_lock()
        return replace(outcome, comparisons=comparisons, page=write_page(store, comparisons))
    except StoreError:
        if summary.complete:
            raise
        return outcome


def _models(settings: Settings, models: Sequence[str]) -> list[tuple[str, Settings]]:
    """Each one's label and settings."""
    labelled = [(Path(model).stem if is_yaml(model) else model, _with_model(settings, model)) for model in models]
    return labelled or [("", settings)]


def _entries(model: str, settings: Settings, factors: Factors, forgotten: Sequence[str]) -> list[EntrantSetup]:
    entries = []
    for domain in load_domains(settings):
        for choices in product(*_choices(domain, factors)):
            label = " ".join(filter(None, [model, *(name for name, _ in choices)]))
            task = _task(
                domain, label, {key: value for _, change in choices for key, value in change.items()}, settings
            )
            entries.append(EntrantSetup(label, task, settings.policy(task)))
    files = input_files(settings, [one.task for one in entries])
    unstamped = new_id() if plugins.readers() else ""  # nothing tells whether a plugin's code has changed

    def named(entry: EntrantSetup) -> EntrantSetup:
        [decisive] = domain_fingerprints(settings, draft_job(settings, [entry.task], None), files).values()
        label = re.sub(r"[^A-Za-z0-9_-]+", "-", entry.name)[:60]
        name = f"{entry.task.name}-{label}-{digest(entry.name, decisive, forgotten, unstamped)[:12]}"
        return replace(entry, task=copied(entry.task, entrant=name))

    return list(map(named, entries))


def _by_domain(entries: Sequence[EntrantSetup]) -> list[list[EntrantSetup]]:
    domains: dict[str, list[EntrantSetup]] = {}
    for entry in entries:
        domains.setdefault(entry.task.domain.name, []).append(entry)
    for own in domains.values():
        if len(own) < 2:
            raise UsageError("A comparison needs two entrants. `toqb compare --help` lists what can vary.")
        if len({one.policy.judge for one in own}) > 1:
            raise UsageError(
                "Each model would judge itself, and a lenient one would win. "
                "Name one judge for all with --judge MODEL, or give --judge none."
            )
        if twins := [name for name, count in Counter(one.name for one in own).items() if count > 1]:
            raise UsageError(f"Two entrants are both called {twins[0]}. Rename one.")
    return list(domains.values())


def _input(settings: Settings, task: AnyTask) -> ComparedInput:
    paths = tuple(map(absolute, settings.input))
    corpus = None if paths or task.own_items(0) is not None else task.domain.corpus
    return ComparedInput(
        paths, corpus, settings.limit, settings.sample, (settings.seed or 0) if settings.sample else None
    )


def _why_stopped(summary: Summary) -> str:
    if summary.complete:
        return ""
    return "It was interrupted." if summary.interrupted else summary.stopped or "Some requests got no answer."


def _choices(domain: Domain, factors: Factors) -> list[list[tuple[str, dict[str, str]]]]:
    """For each factor, the label and the change of each of its values."""
    if factors == Factors():
        fields = type(domain.prompt).model_fields
        formats = get_args(fields["format"].annotation) if "format" in fields else ()
        factors = Factors(get_args(Preprocess) if "preprocess" in fields else (), formats)
    each = [
        [(option, {"preprocess": option}) for option in factors.preprocess],
        [(option, {"format": option}) for option in factors.formats],
        [(Path(path).stem, {"template": decoded_text(path, read_bytes(path))}) for path in factors.templates],
        [(f"{shots}-shot", {"shots": shots}) for shots in factors.shots],
        [(method, {"method": method}) for method in factors.methods],
    ]
    return list(filter(None, each))


def _task(domain: Domain, label: str, changes: dict[str, str], settings: Settings) -> AnyTask:
    source = f"The entrant {label}"
    picks = settings.examples or settings.retrieval or "method" in changes
    picking = {key: changes.pop(key) for key in ("method", "shots") if picks and key in changes}
    retrieval = (
        validate(Retrieval, (settings.retrieval or Retrieval()).model_dump() | picking, source) if picks else None
    )
    prompt = validate(type(domain.prompt), domain.prompt.model_dump() | changes, source)
    # The embedded model's own prompt would ignore such changes.
    task = task_for(domain.model_copy(update={"prompt": prompt}), guided=settings.embedded and not changes)
    return with_examples(task, settings.model_copy(update={"retrieval": retrieval}))


def _with_model(settings: Settings, model: str) -> Settings:
    """A model's name on the run's endpoint, or a run file that gives the model an endpoint and a price of its own."""
    if not is_yaml(model):
        return with_overrides(settings, {"model": model})
    given = settings.model_dump(exclude={*Endpoint.model_fields, "endpoints", *_COMMON}, exclude_defaults=True)
    own = load_settings(model, given).model_copy(update={key: getattr(settings, key) for key in _COMMON})
    first, *_ = generators = own.generators()
    if own.embedded:
        return own
    # Answers are kept by the model's name, which must therefore tell two servers apart, and two caps.
    server = f" at {first.base_url}" * (first.base_url != settings.generators()[0].base_url)
    cap = f" up to {own.max_output_tokens} tokens" * (own.max_output_tokens != settings.max_output_tokens)
    name = f"{first.model}{server}{cap}"
    return own.model_copy(update={"model": name, "endpoints": tuple(generators)}) if server or cap else own
