"""The settings that decide an item's requests, and the keys under which the journal stores their answers."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

from msgspec import Struct

from toqb_ray.ids import digest
from toqb_ray.llm.parameters import deciding
from toqb_ray.tasks.task import Item, PreparedItem, Prompt


class RoundPolicy(Struct, frozen=True):
    model: str
    sampling: dict[str, Any] = {}
    candidates: int | Literal["auto"] = "auto"
    retries: int = 10
    cap: int | None = None
    """A fixed limit on each candidate's tokens. With none, it is fitted to the item."""
    judge: str | None = None
    """The judge's model, if there is one."""
    judge_parameters: dict[str, Any] = {}
    planted: frozenset[int] = frozenset()
    """The positions of the items in whose query a fault is planted for the judge."""


def first_prompt(item: Item, prepared: PreparedItem) -> Prompt:
    """An item whose queries are given has none."""
    return Prompt(()) if item.queries else prepared.prompt()


def answer_key(item: Item, model: str, first: Prompt, dialogue_id: str, sampling: dict[str, Any]) -> str:
    """All of an item's answers have the key of its first prompt."""
    if item.queries:
        return digest(item.digest, dialogue_id)
    # The number of candidates and the cap are left out: they change what is paid, not what is asked.
    return digest(model, first.messages, sampling, dialogue_id)


def format_1_keys(item: Item, prepared: PreparedItem, policy: RoundPolicy) -> tuple[list[str], list[str]]:
    """Where format 1 may have stored answers: to the item's own prompt, and to the prompts that it used instead."""
    ids = filter(None, [prepared.source.id, item.dialogue_id, item.place])
    ways = list(product(ids, [policy.sampling, deciding(policy.sampling)]))

    def keys(prompts: Sequence[Prompt]) -> list[str]:
        return list(dict.fromkeys(answer_key(item, policy.model, prompt, *way) for prompt in prompts for way in ways))

    return keys([first_prompt(item, prepared)]), keys([] if item.queries else prepared.format_1_prompts())
