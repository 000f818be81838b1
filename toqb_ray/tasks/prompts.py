"""The messages that ask for a dialogue's query."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from toqb_ray.corpora.dialogue import Turn
from toqb_ray.llm.request import Message
from toqb_ray.tasks.domain import Example, Prompt
from toqb_ray.tasks.preprocess import as_text
from toqb_ray.tasks.task import FINAL_STAGE, Wording
from toqb_ray.tasks.template import compile_template
from toqb_ray.verify.verdict import Fault
from toqb_ray.verify.wording import without_pleasantries

_MOST_FAULTS = 6
_GUIDED_SHOTS = 3
_GUIDED_INSTRUCTION = "Rewrite what the customer said as one short request that states every detail."

Details = Sequence[tuple[str, str]]


def paper_wording(
    prompt: Prompt, examples: Sequence[Example], turns: Sequence[Turn], stage: int, faults: Sequence[Fault]
) -> Wording:
    """What all items share comes first and what a retry adds comes last, so that prefix caches hit."""
    render = compile_template(prompt.template)
    shots = _shots((render(as_text(example.turns, prompt.preprocess)), example.query) for example in examples)
    text = render(as_text(turns, "user_and_system" if stage >= FINAL_STAGE else prompt.preprocess))
    advice = fault_advice(faults) if stage else ""
    return Wording((*shots, Message("user", text + advice)), slots_in_prompt=bool(advice))


def fault_advice(faults: Sequence[Fault]) -> str:
    if not faults:
        return ""
    listed = "".join(f"\n- {fault.detail}" for fault in faults[:_MOST_FAULTS])
    return f"\n\nAn earlier answer was rejected. Write a new one, and nothing else, without these faults:{listed}"


def guided_wording(examples: Sequence[Example], turns: Sequence[Turn], details: Details, stage: int) -> Wording:
    """For a model too small to follow the paper's prompt: like examples, listed values, no small talk.

    Such a model cannot act on named faults either, so each stage shows it the examples in another order.
    """
    names = {name for name, _ in details}
    nearest = sorted(examples, key=lambda example: len(names ^ example.slots.keys()))[:_GUIDED_SHOTS]
    turn = stage % len(nearest) if nearest else 0
    shown = reversed([*nearest[turn:], *nearest[:turn]])
    shots = _shots((_guided_text(example.turns, example.details), example.query) for example in shown)
    messages = (Message("system", _GUIDED_INSTRUCTION), *shots, Message("user", _guided_text(turns, details)))
    return Wording(messages, slots_in_prompt=bool(details))


def _guided_text(turns: Sequence[Turn], details: Details) -> str:
    said = as_text((replace(turn, text=without_pleasantries(turn.text)) for turn in turns), "user_unlabelled")
    listed = "; ".join(f"{name}: {value}" for name, value in details)
    return f"Customer: {said}\nDetails: {listed}" if listed else f"Customer: {said}"


def _shots(pairs: Iterable[tuple[str, str]]) -> list[Message]:
    return [message for asked, query in pairs for message in (Message("user", asked), Message("assistant", query))]
