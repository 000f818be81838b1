"""The messages that ask for a dialogue's query."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from pydantic import field_validator

from toqb_ray.checks.verdict import Fault
from toqb_ray.checks.wording import without_pleasantries
from toqb_ray.corpora.dialogue import Turn
from toqb_ray.llm.request import Message
from toqb_ray.retrieval.shots import Details, Shot
from toqb_ray.tasks.domain import Prompt
from toqb_ray.tasks.preprocess import Preprocess, as_text
from toqb_ray.tasks.task import FINAL_STAGE, Wording
from toqb_ray.tasks.template import PAPER_TEMPLATE, compile_template

_MOST_FAULTS = 6
_GUIDED_SHOTS = 3
_GUIDED_INSTRUCTION = "Rewrite what the customer said as one short request that states every detail."


class DialoguePrompt(Prompt):
    preprocess: Preprocess = "user_unlabelled"
    template: str = PAPER_TEMPLATE

    @field_validator("template")
    @classmethod
    def _compiles(cls, template: str) -> str:
        compile_template(template)
        return template


def paper_wording(
    prompt: DialoguePrompt, shots: Sequence[Shot], turns: Sequence[Turn], stage: int, faults: Sequence[Fault]
) -> Wording:
    """What all items share comes first and what a retry adds comes last, so that prefix caches hit."""
    render = compile_template(prompt.template)
    shown = as_turns((render(as_text(shot.turns, prompt.preprocess)), shot.answer) for shot in shots)
    text = render(as_text(turns, "user_and_system" if stage >= FINAL_STAGE else prompt.preprocess))
    advice = fault_advice(faults) if stage else ""
    return Wording((*shown, Message("user", text + advice)), slots_in_prompt=bool(advice))


def fault_advice(faults: Sequence[Fault]) -> str:
    if not faults:
        return ""
    listed = "".join(f"\n- {fault.detail}" for fault in faults[:_MOST_FAULTS])
    return f"\n\nAn earlier answer was rejected. Write a new one, and nothing else, without these faults:{listed}"


def like_shots(shots: Sequence[Shot], details: Details) -> list[Shot]:
    """The few whose slot names are nearest to the item's, the nearest last."""
    names = {name for name, _ in details}
    return sorted(shots, key=lambda shot: len(names ^ {name for name, _ in shot.details}))[:_GUIDED_SHOTS][::-1]


def rotated(shots: Sequence[Shot], stage: int) -> list[Shot]:
    """A small model cannot act on named faults, so each stage shows it the examples in another order."""
    turn = -stage % len(shots) if shots else 0
    return [*shots[turn:], *shots[:turn]]


def guided_wording(shots: Sequence[Shot], turns: Sequence[Turn], details: Details, stage: int) -> Wording:
    """For a model too small to follow the paper's prompt: like examples, listed values, no small talk."""
    shown = as_turns((_guided_text(shot.turns, shot.details), shot.answer) for shot in rotated(shots, stage))
    messages = (Message("system", _GUIDED_INSTRUCTION), *shown, Message("user", _guided_text(turns, details)))
    return Wording(messages, slots_in_prompt=bool(details))


def _guided_text(turns: Sequence[Turn], details: Details) -> str:
    said = as_text((replace(turn, text=without_pleasantries(turn.text)) for turn in turns), "user_unlabelled")
    listed = "; ".join(f"{name}: {value}" for name, value in details)
    return f"Customer: {said}\nDetails: {listed}" if listed else f"Customer: {said}"


def as_turns(pairs: Iterable[tuple[str, str]]) -> list[Message]:
    """Examples, as if the model had already answered them."""
    return [message for asked, query in pairs for message in (Message("user", asked), Message("assistant", query))]
