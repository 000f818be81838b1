"""Getting an assistant's answers. It is a run like any other, in an output of its own."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora.io.content import decoded_text, parse_json
from toqb_ray.engine.local_run import run_here
from toqb_ray.engine.preflight import draft_job, need_output
from toqb_ray.engine.progress import Watcher
from toqb_ray.engine.run import run
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.answers import Answers, MissingAnswer, Prediction, read_calls
from toqb_ray.evaluation.dataset import EvalSet
from toqb_ray.evaluation.examples import Examples
from toqb_ray.evaluation.options import EvalOptions
from toqb_ray.evaluation.tasks import AssistantTask, EvalTask, calls_task, slots_task
from toqb_ray.ids import digest
from toqb_ray.llm.assistants.function import function_assistant
from toqb_ray.llm.assistants.url import USUAL_REQUEST, url_assistant
from toqb_ray.llm.models import Assistant
from toqb_ray.llm.pacing.quota import EndpointState
from toqb_ray.llm.parameters import deciding
from toqb_ray.llm.spend import Spend
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.settings import Settings
from toqb_ray.store.commits import read_manifest
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import EVALUATIONS
from toqb_ray.store.objects.locations import absolute, open_store, read_bytes
from toqb_ray.tasks.domain_files import built_in_domains
from toqb_ray.tasks.personal_data import pseudonymiser_for

_EMBEDDED_CAP = 128
"""The embedded model rambles when it is lost, and more room would only feed that."""
_ONE_ANSWER_EACH: dict[str, Any] = {"candidates": 1, "retries": 0, "judge": "none", "input": (), "variants": ()}
_ONE_ANSWER_EACH |= dict.fromkeys(["limit", "sample", "seed", "target", "same_id"])


class AssistantAnswers(Struct, frozen=True):
    answers: Answers
    spend: Spend = Spend()
    stopped: str = ""
    """Why some queries have yet to be asked."""
    interrupted: bool = False


def ask_model(settings: Settings, sets: Sequence[EvalSet], options: EvalOptions, watcher: Watcher) -> AssistantAnswers:
    by_tool, path = options.answer == "tool", options.system_prompt
    if settings.embedded and (by_tool or path):
        raise UsageError("The embedded model cannot call tools. Give --model, or drop --answer and --system-prompt.")
    if path and (settings.examples or settings.retrieval):
        raise UsageError("With --system-prompt the model gets that prompt alone. Drop --examples and --retrieval.")
    prompt = decoded_text(path, read_bytes(path)).replace("\r\n", "\n").strip() if path else None
    output = _output(settings, by_tool, *([] if prompt is options.name is None else [prompt, options.name]))
    pseudonymiser = pseudonymiser_for(settings.personal_data, output) if settings.examples else None
    tasks: list[tuple[str, EvalTask]] = []
    for own in sets:
        if prompt is not None:
            tasks.append((own.name, calls_task(own, prompt)))
            continue
        examples = Examples(own, settings.examples, settings.retrieval or Retrieval(), pseudonymiser)
        tasks.append((own.name, slots_task(own, own.name, own.queries, by_tool, examples.for_queries())))
        if own.dialogues:
            tasks.append((own.name, slots_task(own, f"{own.name}.turns", own.turns, by_tool, examples.for_turns())))
    cap = settings.max_output_tokens or (_EMBEDDED_CAP if settings.embedded else None)
    settings = settings.model_copy(update=_ONE_ANSWER_EACH | {"max_output_tokens": cap, "output": output})
    summary = run(settings, watcher, [task for _, task in tasks])
    if not summary.complete:
        return AssistantAnswers({}, summary.spend, _why(summary.stopped, summary.to_retry), summary.interrupted)
    watcher.note(f"The answers are in {summary.output}")
    dataset = Dataset.at(summary.output)
    answers: Answers = {own.name: {} for own in sets}
    for name, task in tasks:
        answers[name] |= _answers_to(task, dataset)
    return AssistantAnswers(answers, summary.spend)


def assistant_of(options: EvalOptions, settings: Settings) -> Assistant:
    if not options.is_url:
        if settings.api_key_env:
            raise UsageError("--api-key-env is for a URL or a model. A function reads its own keys.")
        return function_assistant(options.assistant, read_calls, settings)
    template: Any = USUAL_REQUEST if options.assistant_request is None else options.assistant_request
    if isinstance(template, str):
        text = template if template.lstrip()[:1] in "{[" else decoded_text(template, read_bytes(template))
        try:
            template = parse_json("--assistant-request", text)
        except UsageError as error:
            raise UsageError(f'{error} Each placeholder stands inside quotes: {{"text": "{{{{query}}}}"}}.') from None
    return url_assistant(options.assistant, template, options.assistant_calls, read_calls, settings)


def ask_assistant(
    assistant: Assistant, name: str, settings: Settings, sets: Sequence[EvalSet], watcher: Watcher
) -> AssistantAnswers:
    """In this process, since a function may not survive the way to another."""
    output = _folder(settings, name, digest(name, assistant.identity))
    settings = settings.model_copy(update=_ONE_ANSWER_EACH | {"output": output, "personal_data": "keep"})
    tasks = [
        AssistantTask(own.name, own.queries, {"tools": own.tools} if assistant.takes_tools else {}) for own in sets
    ]
    job = replace(draft_job(settings, tasks, output), endpoint_states=(EndpointState(assistant),))
    entries = [(task.name, item) for task in tasks for item in task.own_items(None)]
    try:
        done = run_here(settings, job, entries, watcher, tries_judge=False, shows_progress=True)
    except KeyboardInterrupt:
        return AssistantAnswers({}, stopped="Interrupted.", interrupted=True)
    if done.stopped and done.tally.denied and not done.tally.answered:
        raise UsageError(done.stopped)
    if done.stopped:
        return AssistantAnswers({}, done.spend, _why(done.stopped, done.to_retry))
    if (
        kept := len(entries)
        - done.tally.answered
        - sum(one.counts.failed for one in done.rows.manifest.domains.values())
    ):
        watcher.note(f"{kept:,} answers are those that were stored under the name {name}.")
    return AssistantAnswers({task.name: _answers_to(task, done.rows) for task in tasks}, done.spend)


def _answers_to(task: EvalTask, dataset: Dataset) -> dict[str, Prediction | MissingAnswer | None]:
    texts = dict(dataset.table(task.name, "queries", ["id", "query"]).iter_rows())
    failed = dataset.table(task.name, "rejected", ["id", "status", "reason"]).filter(status="failed")
    reasons = dict(failed.select("id", "reason").iter_rows())
    return {
        one.key: task.read(texts[id]) if id in texts else MissingAnswer(reasons[id]) if id in reasons else None
        for one in task.questions
        for id in [task.item_id(one)]
    }


def _why(stopped: str, left: int) -> str:
    return " ".join(filter(None, [stopped, f"{left:,} queries are left." if left else ""])) or "Interrupted."


def _output(settings: Settings, by_tool: bool, *own: str | None) -> str:
    """Format 1 named it by all of the parameters, and its answers are still there."""
    now, before = (_named(settings, by_tool, one, *own) for one in (deciding(settings.parameters), settings.parameters))
    return before if before != now and read_manifest(open_store(before)) else now


def _named(settings: Settings, by_tool: bool, parameters: dict[str, Any], *own: str | None) -> str:
    """Two servers may give one name to different models, and neither's answers may pass for the other's."""
    models = sorted((endpoint.base_url or "", endpoint.model or "") for endpoint in settings.generators())
    sampling = settings.temperature or 0, parameters, settings.max_output_tokens
    pool = sorted(path if path in built_in_domains() else absolute(path).rstrip("/") for path in settings.examples)
    which = digest(models, by_tool, sampling, pool, (settings.retrieval or Retrieval()).model_dump(), *own)
    return _folder(settings, settings.model_name, which)


def _folder(settings: Settings, name: str, which: str) -> str:
    return f"{need_output(settings).rstrip('/')}/{EVALUATIONS}/{re.sub(r'[^A-Za-z0-9]+', '-', name)[:60]}-{which[:8]}"
