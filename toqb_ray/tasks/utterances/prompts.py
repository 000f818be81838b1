"""The messages that ask for a sentence's description."""

from collections.abc import Sequence

from toqb_ray.checks.utterances.checklist import NOTHING
from toqb_ray.checks.verdict import Fault
from toqb_ray.corpora.dialogue import Turn
from toqb_ray.llm.request import Message
from toqb_ray.retrieval.shots import Shot
from toqb_ray.tasks.preprocess import as_text
from toqb_ray.tasks.prompts import as_turns, fault_advice, rotated
from toqb_ray.tasks.task import Prompt

_INSTRUCTION = f"""\
You are given one sentence that a user said to an assistant, and its context. Write what the user means by that \
sentence as one or more short sentences that can be understood without the dialogue.
- Write as the user, in the first person, in the language of the sentence.
- Fill in what the sentence leaves out, or refers to with a word like "it" or "there", from the context.
- Keep the user's own words, and every name, number and negation. A question stays something that I want to know.
- Add nothing that is not in the sentence or its context, and do not describe the context itself.
- If the sentence is only a greeting, thanks or the like, answer {NOTHING}.
Answer with the description alone."""
_GUIDED_INSTRUCTION = "Rewrite the customer's reply as a full sentence that names what it is about."


def prompt(shots: Sequence[Shot], turns: Sequence[Turn], stage: int, faults: Sequence[Fault]) -> Prompt:
    shown = as_turns((_text(shot.turns), shot.answer) for shot in shots)
    advice = fault_advice(faults) if stage else ""
    return Prompt((Message("system", _INSTRUCTION), *shown, Message("user", _text(turns) + advice)), bool(advice))


def guided_prompt(shots: Sequence[Shot], turns: Sequence[Turn], stage: int) -> Prompt:
    shown = as_turns((_guided_text(shot.turns), shot.answer) for shot in rotated(shots, stage))
    return Prompt((Message("system", _GUIDED_INSTRUCTION), *shown, Message("user", _guided_text(turns))))


def _text(turns: Sequence[Turn]) -> str:
    context = as_text(turns[:-1], "user_and_system") or "(none)"
    return f"Context:\n{context}\n\nSentence:\n{' '.join(turns[-1].text.split())}"


def _guided_text(turns: Sequence[Turn]) -> str:
    context = " ".join(turn.text for turn in turns[:-1])
    return (f"Context: {context}\n" if context else "") + f"Reply: {turns[-1].text}"
