"""promptfoo's tests, and the process that scores them. Written by `toqb export`."""

import json
import sys
from pathlib import Path
from typing import Any

from toqb_ray.exporting.suite import Suite

SUITE = Suite(Path(__file__).parent)


def tests(*_: Any) -> list[dict[str, Any]]:
    return [
        {
            "vars": {
                "id": _inert(case.id),
                "query": _inert(case.query),
                "system": _inert(SUITE.system_message(case)),
            },
            "metadata": {"domain": case.domain, "variant": case.variant},
            "options": {"tools": f"file://toqb_promptfoo.cjs:tools_{case.domain}"},
        }
        for case in SUITE.cases
    ]


def _inert(text: str) -> str:
    """promptfoo runs a variable as a template, or opens it as a path. A JSON string with no braces is neither."""
    return json.dumps(text, ensure_ascii=False).replace("{", r"\u007b").replace("}", r"\u007d")


def _serve() -> None:
    for line in sys.stdin.buffer:
        domain, id, output = json.loads(line)
        # Text that only looks like a call is none: no program would run it.
        right, reason = SUITE.score(domain, json.loads(id), [] if isinstance(output, str) else output)
        print(json.dumps({"pass": right, "score": int(right), "reason": reason or "Right."}), flush=True)


if __name__ == "__main__":
    _serve()
