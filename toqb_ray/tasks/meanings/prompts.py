"""The messages that ask for a meaning's text.

The `s2s` and `qa` formats are those of figures 5 and 6 in Reed et al., "Jurassic is (almost) All You Need", 2021.
"""

import re
from collections.abc import Sequence

from toqb_ray.checks.replies import unwrapped
from toqb_ray.corpora.meanings import Meaning, parse_meaning
from toqb_ray.llm.request import Message
from toqb_ray.retrieval.shots import Shot
from toqb_ray.tasks.meanings.domain import Format, MeaningDomain
from toqb_ray.tasks.prompts import as_turns, rotated

STYLES = (
    "a short command",
    "a polite question",
    "a statement of what you want or need",
    "a casual remark, as if spoken",
    "a command with the word please",
    "a sentence that gives the details in another order than they are listed",
)
_INSTRUCTIONS = {
    "request": "Write what a person would say to a voice assistant to ask for the last meaning given. State every "
    "value in it, with am or pm for a time. Add no detail, reason or second request. Answer with the words alone.",
    "remark": "Put the last meaning given into one to three natural, conversational sentences. State every attribute "
    "or fact in it, with names in full, and add none. Answer with the sentences alone.",
}
_GUIDED_INSTRUCTIONS = {
    "request": "Rewrite the details as one short request that states every detail.",
    "remark": "Rewrite the details as a sentence that states every detail.",
}
_LINES: dict[Format, str] = {"s2s": "{}\n{}", "qa": "[PROMPT]: {}\n[SENTENCE]: {}"}
_LABEL = re.compile(r"\A(?:.*? = .*\n+)?\s*(?:\[SENTENCE\]:?)?")
_NEXT_EXAMPLE = re.compile(r"\n\s*\[PROMPT\]|\n\n[^\n=]+ = ")


def instruction(domain: MeaningDomain) -> str:
    acts = "".join(f"\n- {name}: {one.description}" for name, one in domain.intents.items() if one.description)
    return (domain.prompt.instruction or _INSTRUCTIONS[domain.voice]) + (acts and f"\n\nWhat each act means:{acts}")


def messages(system: str, format_: Format, shots: Sequence[Shot], meaning: Meaning, notes: str) -> tuple[Message, ...]:
    """`notes` are for this item alone, so they follow all that items may share."""
    if format_ == "chat":
        shown = as_turns((shot.turns[0].text, shot.answer) for shot in shots)
        return Message("system", system), *shown, Message("user", f"{meaning}\n\n{notes}".strip())
    line = _LINES[format_].format
    blocks = [line(_flat(parse_meaning(shot.turns[0].text)), shot.answer) for shot in shots]
    text = "\n\n".join(filter(None, [*blocks, notes, line(_flat(meaning), "")]))
    return Message("system", system), Message("user", text.rstrip(" "))


def guided_messages(voice: str, shots: Sequence[Shot], meaning: Meaning, stage: int) -> tuple[Message, ...]:
    """For a model too small to follow instructions: like examples, and nothing else to read."""
    shown = as_turns((_listed(parse_meaning(shot.turns[0].text)), shot.answer) for shot in rotated(shots, stage))
    return Message("system", _GUIDED_INSTRUCTIONS[voice]), *shown, Message("user", _listed(meaning))


def answer_in(text: str) -> tuple[str, bool]:
    """Without the format's own marks, and whether the model went on to write another example."""
    answer, *more = _NEXT_EXAMPLE.split(_LABEL.sub("", unwrapped(text), count=1), maxsplit=1)
    return answer, bool(more)


def _flat(meaning: Meaning) -> str:
    act = [(meaning.act, "yes")] if meaning.act else []
    attributes = ((name, value or "?") for name, value in meaning.attributes)
    return " | ".join(map(" = ".join, [*act, *attributes, *meaning.triples]))


def _listed(meaning: Meaning) -> str:
    details = [f"{name}: {value or '?'}" for name, value in meaning.attributes] + list(map(", ".join, meaning.triples))
    return "; ".join(filter(None, [meaning.act, *details])).replace("_", " ")
