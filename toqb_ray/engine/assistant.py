"""Buying a model's answers to an exam. It is a run like any other, in an output of its own."""

import re
from collections.abc import Sequence
from typing import Any

from toqb_ray.engine.preflight import need_output, run_pseudonymiser
from toqb_ray.engine.progress import Summary, Watcher
from toqb_ray.engine.run import run
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.answers import from_text
from toqb_ray.evaluation.exam import Exam
from toqb_ray.evaluation.examples import Examples
from toqb_ray.evaluation.predictions import Predictions
from toqb_ray.evaluation.quiz import Quiz, question_id, quiz_for
from toqb_ray.ids import digest
from toqb_ray.llm.parameters import deciding
from toqb_ray.retrieval.design import Retrieval
from toqb_ray.settings import Settings
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.locations import absolute, open_store
from toqb_ray.store.manifest import EVALUATIONS, read_manifest
from toqb_ray.tasks.domain_files import built_in_domains

_EMBEDDED_CAP = 128
"""The embedded model rambles when it is lost, and more room would only feed that."""


def ask(
    settings: Settings, exams: Sequence[Exam], track: bool, by_tool: bool, watcher: Watcher
) -> tuple[Summary, Predictions]:
    if by_tool and settings.embedded:
        raise UsageError("The embedded model cannot call tools. Give --model, or drop --answer.")
    quizzes: list[tuple[str, Quiz]] = []
    output = _output(settings, by_tool)
    pseudonymiser = run_pseudonymiser(settings, output) if settings.examples else None
    for exam in exams:
        name = exam.domain.name
        examples = Examples(exam, settings.examples, settings.retrieval or Retrieval(), pseudonymiser)
        quizzes.append((name, quiz_for(exam, name, exam.queries, by_tool, examples.for_queries())))
        if track and exam.dialogues:
            quizzes.append((name, quiz_for(exam, f"{name}.turns", exam.turns, by_tool, examples.for_turns())))
    # One answer each, taken as it comes.
    fixed = {"input": (), "limit": None, "candidates": 1, "retries": 0, "judge": "none", "same_id": None}
    cap = settings.max_output_tokens or (_EMBEDDED_CAP if settings.embedded else None)
    own = settings.model_copy(update=fixed | {"max_output_tokens": cap, "output": output})
    summary = run(own, watcher, [quiz for _, quiz in quizzes])
    answers: Predictions = {exam.domain.name: {} for exam in exams}
    if summary.complete:
        dataset = Dataset.at(summary.output)
        for name, quiz in quizzes:
            best = dataset.table(quiz.name, "candidates", ["id", "rank", "query"]).filter(rank=1)
            texts = dict(best.select("id", "query").iter_rows())
            answers[name] |= {one.key: from_text(texts.get(question_id(one), "")) for one in quiz.questions}
    return summary, answers


def _output(settings: Settings, by_tool: bool) -> str:
    """Format 1 named it by all of the parameters, and its answers are still there."""
    now, before = (_named(settings, by_tool, own) for own in (deciding(settings.parameters), settings.parameters))
    return before if before != now and read_manifest(open_store(before)) else now


def _named(settings: Settings, by_tool: bool, parameters: dict[str, Any]) -> str:
    """Two servers may give one name to different models, and neither's answers may pass for the other's."""
    models = sorted((endpoint.base_url or "", endpoint.model or "") for endpoint in settings.generators())
    sampling = settings.temperature or 0, parameters, settings.max_output_tokens
    pool = sorted(path if path in built_in_domains() else absolute(path).rstrip("/") for path in settings.examples)
    which = digest(models, by_tool, sampling, pool, (settings.retrieval or Retrieval()).model_dump())
    name = re.sub(r"[^A-Za-z0-9]+", "-", settings.model_name)[:60]
    return f"{need_output(settings).rstrip('/')}/{EVALUATIONS}/{name}-{which[:8]}"
