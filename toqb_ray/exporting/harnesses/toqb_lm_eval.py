"""What the lm-eval tasks in toqb_lm_eval.yaml call. Written by `toqb export`."""

import json
from pathlib import Path
from typing import Any

import datasets

from toqb_ray.exporting.suite import ExportedCase, Suite, calls_in_text

SUITE = Suite(Path(__file__).parent)

# lm-eval reads only a reply's text, so the tools cannot be offered through the API.
INSTRUCTION = """You can call these tools:
{tools}

Reply with only a JSON list of the calls that serve the user's request: \
[{{"name": "TOOL", "arguments": {{"NAME": VALUE}}}}]. If no tool serves it, reply with []."""


def load(domain: str, **_: Any) -> Any:
    tools = "\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in SUITE.tools(domain))
    rows = [_row(case, INSTRUCTION.format(tools=tools)) for case in SUITE.cases if case.domain == domain]
    return {"test": datasets.Dataset.from_list(rows)}


def score(row: dict[str, str], replies: list[str]) -> dict[str, float]:
    right, _ = SUITE.score(row["domain"], row["id"], calls_in_text(replies[0]))
    return {"call_accuracy": float(right)}


def _row(case: ExportedCase, instruction: str) -> dict[str, str]:
    """The tasks name these columns outright, so that lm-eval takes none of their text for a template."""
    return {
        "domain": case.domain,
        "id": case.id,
        "variant": case.variant,
        "system": f"{SUITE.system_message(case)}\n\n{instruction}",
        "query": case.query,
        "calls": json.dumps(case.calls, ensure_ascii=False),
    }
