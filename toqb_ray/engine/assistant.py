"""Buying a model's answers to an exam. It is a run like any other, in an output of its own."""

import re
from collections.abc import Sequence

from toqb_ray.engine.preflight import need_output
from toqb_ray.engine.progress import Summary, Watcher
from toqb_ray.engine.run import run
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.answers import from_text
from toqb_ray.evaluation.exam import Exam
from toqb_ray.evaluation.examples import Examples
from toqb_ray.evaluation.predictions import Answers
from toqb_ray.evaluation.probe import Probe, probe_for
from toqb_ray.retrieval.design import Retrieval
from toqb_ray.settings import Settings
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.journal import digest
from toqb_ray.store.manifest import EVALUATIONS

_SETTINGS_OF_AN_ASSISTANT = {"temperature", "parameters", "max_output_tokens", "examples", "retrieval"}


def ask(
    settings: Settings, exams: Sequence[Exam], track: bool, by_tool: bool, watcher: Watcher
) -> tuple[Summary, Answers]:
    if by_tool and settings.embedded:
        raise UsageError("The embedded model cannot call tools. Give --model, or drop --answer.")
    probes: list[tuple[str, Probe]] = []
    for exam in exams:
        name, examples = exam.domain.name, Examples(exam, settings.examples, settings.retrieval or Retrieval())
        probes.append((name, probe_for(exam, name, exam.queries, by_tool, examples.for_queries())))
        if track and exam.dialogues:
            probes.append((name, probe_for(exam, f"{name}.turns", exam.turns, by_tool, examples.for_turns())))
    # One answer each, taken as it comes.
    fixed = {"input": (), "limit": None, "candidates": 1, "retries": 0, "judge": None}
    own = settings.model_copy(update=fixed | {"output": _output(settings, by_tool)})
    summary = run(own, watcher, [probe for _, probe in probes])
    answers: Answers = {exam.domain.name: {} for exam in exams}
    if summary.complete:
        dataset = Dataset.at(summary.output)
        for name, probe in probes:
            best = dataset.table(probe.name, "candidates", ["id", "rank", "query"]).filter(rank=1)
            answers[name] |= {key: from_text(text) for key, _, text in best.iter_rows()}
    return summary, answers


def _output(settings: Settings, by_tool: bool) -> str:
    """Two servers may give one name to different models, and neither's answers may pass for the other's."""
    urls = sorted(endpoint.base_url or "" for endpoint in settings.generators())
    which = digest(settings.model_name, urls, by_tool, settings.model_dump(include=_SETTINGS_OF_AN_ASSISTANT))
    name = re.sub(r"[^A-Za-z0-9]+", "-", settings.model_name)[:60]
    return f"{need_output(settings).rstrip('/')}/{EVALUATIONS}/{name}-{which[:8]}"
