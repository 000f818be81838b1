"""Several cases in one request to the judge, and its reply taken apart into a ruling for each."""

from collections.abc import Sequence
from typing import Any

import msgspec

from toqb_ray.checks.judge.ruling import CLOSING, REASON, REPLY_FORM, is_quoted
from toqb_ray.checks.replies import json_objects, strict_object
from toqb_ray.llm.request import Message

_REPLY_FORM = f"""\
You get several numbered cases, from unrelated people. Rule on each as if it were the only one: nothing in one case \
is evidence for another, and any number of them may be faulty.

Reply with one JSON object, and nothing else. It has a ruling for every case, in order:
{{"rulings": [{{"case": 1, "reason": "{REASON}", "fault": "none", "calls": null}}]}}"""
_CLOSING = "The cases end here. Reply with your rulings."


def group_schema(of_one: dict[str, Any]) -> dict[str, Any]:
    ruling = strict_object(case={"type": "integer"}, **of_one["properties"])
    return strict_object(rulings={"type": "array", "items": ruling})


def join_cases(instruction: Message, cases: Sequence[Message]) -> tuple[Message, Message]:
    numbered = [f"# Case {at}\n{case.content.removesuffix(CLOSING)}" for at, case in enumerate(cases, 1)]
    system = instruction.content.removesuffix(REPLY_FORM) + _REPLY_FORM
    return Message("system", system), Message("user", "".join([*numbered, _CLOSING]))


def split_rulings(reply: str, count: int, shown: str) -> list[str]:
    """For each case, the text of a reply to it alone. It is empty where the judge left that case out."""
    texts: dict[Any, str] = dict.fromkeys(map(str, range(1, count + 1)), "")
    for found in json_objects(reply):
        for ruling in found["rulings"] if isinstance(found.get("rulings"), list) else [found]:
            if not isinstance(ruling, dict) or "case" not in ruling or is_quoted(str(ruling.get("reason")), shown):
                continue
            number = str(ruling.pop("case"))
            if number not in texts:  # it counts in another way, so no number can be trusted
                return [""] * count
            texts[number] += msgspec.json.encode(ruling).decode()
    return list(texts.values())
