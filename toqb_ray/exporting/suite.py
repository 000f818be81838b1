"""An export as another tool's task reads it. The exported files import this, so it loads neither Ray nor polars."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.checks.replies import json_objects, unwrapped
from toqb_ray.evaluation.cases import CaseScorer, system_message

CASES = "toqb_cases.jsonl"
DOMAINS = "toqb_domains.json"


class ExportedCase(Struct, frozen=True):
    domain: str
    id: str
    dialogue_id: str
    split: str
    variant: str
    query: str
    today: str | None
    calls: list[dict[str, Any]]
    gold: Any


class ExportedDomain(Struct, frozen=True):
    tools: list[dict[str, Any]]
    """In OpenAI's form."""
    definition: dict[str, Any]
    """As much of it as scoring needs."""


class Suite:
    def __init__(self, folder: Path) -> None:
        self.cases = msgspec.json.Decoder(ExportedCase).decode_lines((folder / CASES).read_bytes())
        self.domains = msgspec.json.decode((folder / DOMAINS).read_bytes(), type=dict[str, ExportedDomain])
        self._gold = {(case.domain, case.id): case.gold for case in self.cases}
        self._scorers = {name: CaseScorer(domain.definition) for name, domain in self.domains.items()}
        prompt_file = os.environ.get("TOQB_SYSTEM_PROMPT")
        self._prompt = Path(prompt_file).read_text("utf-8-sig") if prompt_file else ""

    def tools(self, domain: str) -> list[dict[str, Any]]:
        return self.domains[domain].tools

    def system_message(self, case: ExportedCase) -> str:
        return system_message(self._prompt, case.today)

    def score(self, domain: str, id: str, answer: Any) -> tuple[bool, str]:
        return self._scorers[domain].score(self._gold[domain, id], answer)


def calls_in_text(reply: str) -> list[Any] | None:
    """The JSON calls in a reply. Prose has none. None if it is empty or its JSON is broken, which is never right."""
    if calls := list(json_objects(reply)):
        return calls
    return [] if (text := unwrapped(reply)) and "{" not in text else None
