"""The paper's prompt study: the same items asked for in several ways, each a domain of one output."""

import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.config import validate
from toqb_ray.corpora.io.content import decoded_text
from toqb_ray.engine.preflight import equipped, load_domains, need_output
from toqb_ray.engine.progress import Summary, Watcher
from toqb_ray.engine.run import run
from toqb_ray.errors import UsageError
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.spend import Spend
from toqb_ray.retrieval.design import Retrieval
from toqb_ray.settings import Settings, load_settings, with_overrides
from toqb_ray.store.locations import open_store, read_bytes
from toqb_ray.store.manifest import COMPARISONS, read_manifest
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_files import is_yaml
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.preprocess import Preprocess
from toqb_ray.tasks.task import Task

EntrantNames = dict[str, dict[str, str]]
"""By domain, then by entrant."""


class Factors(Struct, frozen=True):
    """Every combination is tried. One that is left empty stays as the domain and the settings have it."""

    preprocess: Sequence[str] = ()
    formats: Sequence[str] = ()
    templates: Sequence[str] = ()
    shots: Sequence[str] = ()
    methods: Sequence[str] = ()
    models: Sequence[str] = ()


def run_comparison(settings: Settings, factors: Factors, watcher: Watcher) -> tuple[Summary, EntrantNames]:
    # Retries change the prompt and `auto` varies the candidates, and either would blur what is being compared.
    candidates = 1 if settings.candidates == "auto" else settings.candidates
    parent = read_manifest(open_store(need_output(settings)))
    # In an output of its own, no entrant is helped by answers that a run has bought, and none joins its queries.
    output = f"{need_output(settings).rstrip('/')}/{COMPARISONS}/{candidates}"
    settings = settings.model_copy(update={"retries": 0, "candidates": candidates, "output": output, "variants": ()})
    models = [(Path(model).stem if is_yaml(model) else model, _with_model(settings, model)) for model in factors.models]
    if len({one.model for _, one in models}) < len(models):
        # Answers are kept by the model's name, and two servers may give one name to different models.
        models = [
            (label, one.model_copy(update={"model": label, "endpoints": tuple(one.generators())}))
            for label, one in models
        ]
    names: EntrantNames = {}
    runs = []
    for model, its_settings in models or [("", settings)]:
        tasks = []
        for domain in load_domains(settings):
            for choices in product(*_choices(domain, factors)):
                label = " ".join(filter(None, [model, *(name for name, _ in choices)]))
                changes = {key: value for _, change in choices for key, value in change.items()}
                tasks.append(task := _entrant(domain, label, changes, its_settings))
                if task.name in names.setdefault(domain.name, {}).values():
                    raise UsageError(f"Two entrants are both called {task.name}. Rename one.")
                names[domain.name][label] = task.name
        runs.append((its_settings, tasks))
    if any(len(entrants) < 2 for entrants in names.values()):
        raise UsageError("A comparison needs two entrants. `toqb compare --help` lists what can vary.")
    spend = Spend()
    for its_settings, tasks in runs:
        summary = run(its_settings, watcher, tasks, parent.forgotten if parent else ())
        spend += summary.spend
        if not summary.complete:
            break
    return replace(summary, spend=spend), names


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


def _entrant(domain: Domain, label: str, changes: dict[str, str], settings: Settings) -> Task:
    source = f"The entrant {label}"
    picks = settings.examples or settings.retrieval or "method" in changes
    picking = {key: changes.pop(key) for key in ("method", "shots") if picks and key in changes}
    retrieval = (
        validate(Retrieval, (settings.retrieval or Retrieval()).model_dump() | picking, source) if picks else None
    )
    prompt = validate(type(domain.prompt), domain.prompt.model_dump() | changes, source)
    entrant = domain.model_copy(
        update={"name": f"{domain.name}-{re.sub(r'[^A-Za-z0-9_-]+', '-', label)}", "prompt": prompt}
    )
    # The embedded model's own prompt would ignore such changes.
    task = task_for(entrant, guided=settings.embedded and not changes)
    task.takes_former_answers = False
    return equipped(task, settings.model_copy(update={"retrieval": retrieval}), domain.name)


def _with_model(settings: Settings, model: str) -> Settings:
    """A model's name on the run's endpoint, or a run file that gives the model an endpoint and a price of its own."""
    if is_yaml(model):
        return load_settings(
            model, settings.model_dump(exclude={*Endpoint.model_fields, "endpoints"}, exclude_defaults=True)
        )
    return with_overrides(settings, {"model": model})
