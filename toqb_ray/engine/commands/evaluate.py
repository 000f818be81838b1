"""A whole scoring: choose the queries, get their answers, score them, and hold the scores to the gate."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.config import validate
from toqb_ray.engine.progress import Watcher
from toqb_ray.errors import StoreError, UsageError, nearest
from toqb_ray.evaluation.answers import Answers, Prediction
from toqb_ray.evaluation.dataset import EvalSet, Subset, eval_sets
from toqb_ray.evaluation.options import EvalOptions
from toqb_ray.evaluation.predictions import read_predictions
from toqb_ray.evaluation.results.evaluation import Evaluation
from toqb_ray.evaluation.results.gate import Baseline, gate_failures
from toqb_ray.evaluation.results.junit import write_junit, write_unfinished_junit
from toqb_ray.evaluation.results.page import ScoringContext, count_queries, write_page, write_unfinished_page
from toqb_ray.evaluation.results.scores import result_of
from toqb_ray.ids import new_id
from toqb_ray.settings import Settings, load_settings
from toqb_ray.store.commits import require_manifest
from toqb_ray.store.lock import copying_dialogues
from toqb_ray.store.objects.locations import absolute, open_store
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.reviews.overlay import latest
from toqb_ray.store.scorings import scoring_file, write_scoring

_OF_A_MODEL = {"model", "base_url", "examples", "run_file"}
_OF_AN_ASSISTANT = {"rpm", "concurrency", "timeout", "patience", "api_key_env", "personal_data"}


class _Answered(Struct, frozen=True):
    by: str
    """What to call whoever gave the answers."""
    evaluation: Evaluation
    """The scoring so far."""
    answers: Answers
    unmatched: int = 0


def evaluate(output: str | PathLike[str], watcher: Watcher, /, **given: Any) -> Evaluation:
    """`given` are the fields of EvalOptions and a run file's keys. Raises UsageError for a wrong one."""
    if (junit := given.get("junit")) and isinstance(junit, str | PathLike):  # before even a wrong option can raise
        write_unfinished_junit(fspath(junit))
    options, keys = _split(given)
    require_manifest(store := open_store(fspath(output)))  # so that a mistyped path gets no lock file
    with copying_dialogues(store) as check_lock:
        return _evaluate(fspath(output), options, keys, watcher, check_lock)


def _evaluate(
    output: str, options: EvalOptions, keys: dict[str, Any], watcher: Watcher, check_lock: Callable[[], None]
) -> Evaluation:
    dataset = latest(output, watcher.note)
    began = datetime.now(UTC)
    with suppress(StoreError):  # the end of the scoring tells of an output that cannot be written to
        write_unfinished_page(dataset.store, began)
    subset = Subset(options.splits, options.variants, options.limit, options.dialogues)
    every = eval_sets(dataset, options.domains, subset)
    for own in every:
        if own.unlabelled:
            watcher.note(f"{own.name}: {own.unlabelled:,} queries have no gold, and are left out.")
    sets = [own for own in every if own.queries]
    baseline = _baseline(dataset.store, options, sets)
    answered = _answers(options, keys | {"output": output}, sets, watcher)
    evaluation, answers = answered.evaluation, answered.answers
    if evaluation.stopped:
        return evaluation
    _note_oddities(answers, sets, watcher)
    if options.fail_under is not None or baseline:
        _check_tools_are_named(answers, sets)
    results = {own.name: result_of(own, answers[own.name]) for own in sets}
    changes = {name: baseline.change(result) for name, result in results.items()} if baseline else {}
    for name, change in changes.items():
        if change.only_now or change.only_before:
            watcher.note(
                f"Not compared: {change.only_now:,} queries of {name} that the baseline lacks, left unanswered, or has "
                f"with another text or gold, and {change.only_before:,} of its own."
            )
    failures = {name: list(gate_failures(result, changes.get(name), options)) for name, result in results.items()}
    evaluation = replace(evaluation, results=results, changes=changes, failures=failures)
    origin = ScoringContext(answered.by, began, options, count_queries(dataset.manifest, every), answered.unmatched)
    try:
        check_lock()
        evaluation = replace(evaluation, file=write_scoring(dataset.store, evaluation.name, evaluation.as_stored()))
        evaluation = replace(evaluation, page=write_page(dataset.store, evaluation, origin))
    except StoreError as error:  # a benchmark may well be shared read-only
        watcher.note(f"The scoring was not kept, and any page in the output is an earlier scoring's. {error}")
    if options.junit:
        write_junit(options.junit, evaluation)
    return evaluation


def _split(given: Mapping[str, Any]) -> tuple[EvalOptions, dict[str, Any]]:
    """The scoring's own options, and the settings of its run."""
    given = {name: value for name, value in given.items() if value is not None}
    known = {*EvalOptions.model_fields, *Settings.model_fields} - {"output", "input"}
    if unknown := sorted(given.keys() - known):
        raise UsageError(f"A scoring has no setting {unknown[0]!r}. {nearest(unknown[0], known)}")
    own = {name: value for name, value in given.items() if name in EvalOptions.model_fields}
    options, keys = validate(EvalOptions, own, "The scoring"), {name: given[name] for name in given.keys() - own.keys()}
    if options.predictions is not None and given.keys() & _OF_A_MODEL:
        raise UsageError("--predictions are answers already. Drop it, or drop the model and its options.")
    if options.assistant is not None and (idle := {*keys, *own.keys() & _OF_A_MODEL} - _OF_AN_ASSISTANT):
        flag = min(idle).replace("run_file", "settings").replace("_", "-")
        raise UsageError(f"--{flag} is for a model, and --assistant brings its own. Drop one of them.")
    return options, keys


def _baseline(store: Store, options: EvalOptions, sets: Sequence[EvalSet]) -> Baseline | None:
    if (path := options.baseline) is None:
        return None
    if store.get(scoring_file(path), (0, 1)):
        path = f"{store.root}/{scoring_file(path)}"
    elif "/" not in path and not Path(path).exists():
        raise UsageError(f"--baseline: {store.root} has no scoring named {path}, and there is no file {path}.")
    if options.name and absolute(path) == absolute(f"{store.root}/{scoring_file(options.name)}"):
        raise UsageError(f"A scoring named {options.name} would replace its own baseline. Give another --name.")
    return Baseline(path, sets)


def _answers(options: EvalOptions, keys: dict[str, Any], sets: Sequence[EvalSet], watcher: Watcher) -> _Answered:
    if options.predictions is not None:
        shown = options.predictions.rpartition("/")[2] if isinstance(options.predictions, str) else "predictions"
        answers, unmatched = read_predictions(options.predictions, sets, options.dialogues, watcher.note)
        return _Answered(shown, Evaluation(options.name or _new_name(shown)), answers, unmatched)
    from toqb_ray.engine.commands import (
        assistant,  # a file's answers need none of the engine, and are scored sooner without it
    )

    if options.assistant is None:
        settings = load_settings(options.run_file, keys)
        shown, name = settings.model_name, options.name or _new_name(settings.model_name)
        asked = assistant.ask_model(settings, sets, options, watcher)
    else:
        settings = load_settings(None, keys | {"model": "assistant"})
        own = assistant.assistant_of(options, settings)
        shown, name = own.label, options.name or _new_name(own.label)
        asked = assistant.ask_assistant(own, name, settings, sets, watcher)
    evaluation = Evaluation(name, spend=asked.spend, stopped=asked.stopped, interrupted=asked.interrupted)
    return _Answered(shown, evaluation, asked.answers)


def _new_name(shown: str) -> str:
    """It is unique, so a later scoring reuses these answers only if it is given the name."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", shown).strip("-")[-40:].lstrip("-") or "scoring"
    return f"{stem}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{new_id()[:6]}"


def _check_tools_are_named(answers: Answers, sets: Sequence[EvalSet]) -> None:
    """Values alone would pass a gate on calls, whichever tool the assistant chose."""
    for own in sets:
        given = [one for query in own.queries if isinstance(one := answers[own.name].get(query.key), Prediction)]
        if any(one.slots for one in given) and not any(one.names for one in given) and own.tools[1:]:
            raise UsageError(
                f"{own.name} has several tools and no answer names one, so call accuracy cannot be held to a gate. "
                "Give each answer an `intent` or `tool_calls`, or drop --fail-under and --baseline."
            )


def _note_oddities(answers: Answers, sets: Sequence[EvalSet], watcher: Watcher) -> None:
    """What would pass for a bad assistant or a good one, and may be a mistake in the set-up."""
    for own in sets:
        given = [one for query in own.queries if isinstance(one := answers[own.name].get(query.key), Prediction)]
        if lacking := len(own.queries) - len(given):
            some = f"{lacking:,} of {len(own.queries):,} queries"
            watcher.note(f"{own.name}: {some} have no answer that can be read, and count as wrong.")
        if given and all(one.calls == () for one in given):
            watcher.note(f"{own.name}: no answer has a call. If the assistant makes some, they are not being found.")
        elif given and own.intents[1:] and not any(one.intent or one.calls is not None for one in given):
            watcher.note(f"{own.name}: no answer names a tool or an intent, so only the values are scored.")
