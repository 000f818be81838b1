"""The exported queries as an Inspect task. Written by `toqb export`."""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, grouped, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolInfo

from toqb_ray.exporting.schemas import spelled_out
from toqb_ray.exporting.suite import ExportedCase, Suite

SUITE = Suite(Path(__file__).parent)


@task
def toqb() -> Task:
    samples = MemoryDataset([_sample(case) for case in SUITE.cases], name="toqb")
    return Task(dataset=samples, solver=offer_tools(), scorer=call_accuracy())


@solver
def offer_tools() -> Solver:
    """One reply. The tools are never run."""
    tools = {domain: [_tool(**one["function"]) for one in SUITE.tools(domain)] for domain in SUITE.domains}

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = await get_model().generate(state.messages, tools[state.metadata["domain"]])
        state.messages.append(state.output.message)
        return state

    return solve


@scorer(metrics=[accuracy(), stderr(), grouped(accuracy(), "domain", all=False, name_template="domain {group_name}")])
def call_accuracy() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        # Inspect leaves a call's arguments empty where it could not read them, and that must not pass for none.
        calls = [
            {"name": call.function, "arguments": call.parse_error or call.arguments}
            for call in state.output.message.tool_calls or ()
        ]
        right, reason = SUITE.score(state.metadata["domain"], state.metadata["id"], calls)
        return Score(value=CORRECT if right else INCORRECT, answer=json.dumps(calls), explanation=reason)

    return score


def _sample(case: ExportedCase) -> Sample:
    return Sample(
        id=f"{case.domain}/{case.id}",
        input=[ChatMessageSystem(content=SUITE.system_message(case)), ChatMessageUser(content=case.query)],
        target=json.dumps(case.calls, ensure_ascii=False),
        metadata={"domain": case.domain, "id": case.id, "variant": case.variant},
    )


def _tool(name: str, description: str = "", parameters: dict[str, object] | None = None) -> ToolInfo:
    # Inspect would drop references, and forbid further arguments unless told otherwise.
    schema = {"additionalProperties": None} | spelled_out(parameters or {})
    return ToolInfo(name=name, description=description, parameters=schema)
