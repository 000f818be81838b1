"""The tasks that `task:` in a domain file can name. A new one needs a line here, and nothing of the engine."""

from collections.abc import Mapping
from typing import Any

from toqb_ray.config import validate
from toqb_ray.errors import UsageError, nearest
from toqb_ray.tasks.dialogues.domain import DialogueDomain
from toqb_ray.tasks.dialogues.task import DialogueTask
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.domain_task import AnyTask
from toqb_ray.tasks.meanings.domain import MeaningDomain
from toqb_ray.tasks.meanings.task import MeaningTask
from toqb_ray.tasks.utterances.domain import UtteranceDomain
from toqb_ray.tasks.utterances.task import UtteranceTask

KINDS: dict[str, tuple[type[Domain], type[AnyTask]]] = {
    "dialogues": (DialogueDomain, DialogueTask),
    "meanings": (MeaningDomain, MeaningTask),
    "utterances": (UtteranceDomain, UtteranceTask),
}


def parse_domain(content: Mapping[str, Any], source: str) -> Domain:
    kind = str(content.get("task", "dialogues"))
    if kind not in KINDS:
        raise UsageError(f"{source}:\n  task: there is no task {kind!r}. {nearest(kind, KINDS)}")
    return validate(KINDS[kind][0], content, source)


def task_for(domain: Domain, guided: bool = False) -> AnyTask:
    return KINDS[domain.task][1](domain, guided)
