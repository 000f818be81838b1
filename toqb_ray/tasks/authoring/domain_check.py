"""Trying a domain's rules on its dialogues, with no model.

The user's own words stand in for a faithful query, and the same words with one value changed for a faulty one.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.dialogues.checklist import DialogueChecklist
from toqb_ray.checks.requests.calls import invalid_calls
from toqb_ray.checks.values.comparison import same_value
from toqb_ray.checks.values.keys import DONT_CARE, keys_of
from toqb_ray.checks.verdict import Argument
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.errors import nearest
from toqb_ray.tasks.authoring.slot_survey import SlotUse, survey
from toqb_ray.tasks.dialogues.task import DialogueTask
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.preprocess import as_text
from toqb_ray.tasks.task import Skip

SAMPLE = 300


@dataclass
class SlotScore:
    required: int = 0
    found: int = 0
    """In the user's own words, of those required."""
    changed: int = 0
    caught: int = 0
    miss: str = ""
    """One case that went wrong."""


@dataclass
class DomainCheck:
    dialogues: int = 0
    accepted: int = 0
    """Dialogues whose own words state every slot that they require."""
    sources: Counter[str] = field(default_factory=Counter)
    """Where the dialogues' requests come from."""
    scores: dict[str, SlotScore] = field(default_factory=lambda: defaultdict(SlotScore))
    unverifiable: dict[str, str] = field(default_factory=dict)
    given: Counter[str] = field(default_factory=Counter)
    """By slot, the dialogues that annotate a value in a user's turn. Optional slots and results are left out."""
    waived: dict[str, str] = field(default_factory=dict)
    """By slot, one such value that no query has to state."""
    invalid_calls: dict[str, str] = field(default_factory=dict)
    """By what is wrong with a logged call, one dialogue that has it."""


def check_domain(task: DialogueTask, dialogues: Sequence[Dialogue]) -> DomainCheck:
    rng, slots = random.Random(0), survey(dialogues)
    result = DomainCheck(unverifiable=dict(_unverifiable(task.rules, slots)))
    for dialogue in rng.sample(dialogues, min(SAMPLE, len(dialogues))):
        conversation, request = task.request(dialogue)
        result.dialogues += 1
        result.sources[request.source] += 1
        result.invalid_calls |= dict.fromkeys(invalid_calls(conversation, task.tools_for(dialogue)), dialogue.id)
        needed = {one.slot: one for one in request.arguments if one.required}
        for name, value in _given(task.domain, dialogue).items():
            result.given[name] += 1
            if name not in needed:
                result.waived.setdefault(name, f"{dialogue.id}: {value!r}")
        checklist = DialogueChecklist(conversation, request)
        found = [
            _score(
                one, dialogue, checklist, _other_value(task.rules, one, dialogue, slots, rng), result.scores[one.slot]
            )
            for one in needed.values()
        ]
        result.accepted += all(found)
    return result


def example_faults(domain: Domain) -> Iterator[str]:
    """An example that the rules would reject teaches the model to be rejected."""
    task = task_for(domain.model_copy(update={"examples": ()}))
    for number, example in enumerate(domain.examples):
        prepared = task.prepare(task.source_of(example))
        if isinstance(prepared, Skip):
            yield f"examples.{number}: {prepared.reason}"
        else:
            faults = prepared.check(example.query, False).faults
            yield from (f"examples.{number}.query: {fault.kind}: {fault.detail}" for fault in faults)


def _score(argument: Argument, dialogue: Dialogue, checklist: DialogueChecklist, other: str, score: SlotScore) -> bool:
    """Scores one argument. Returns whether the user's words state it."""
    score.required += 1
    # Taken together, the turns also hold values that the user went back on, so each is tried alone too.
    for text in (
        as_text(dialogue.turns, "user_unlabelled"),
        *(one.text for one in dialogue.turns if one.speaker == "user"),
    ):
        before = checklist.check(text)
        if argument.slot in {one.name for one in before.without_inferred().slots}:
            break
    else:
        score.miss = f"{dialogue.id}: {argument.text!r} was not found in the user's words"
        return False
    score.found += 1
    around = re.split(rf"(?<!\w){re.escape(argument.text)}(?!\w)", text, flags=re.IGNORECASE)
    if other and len(around) > 1:
        score.changed += 1
        # The words as they stand are no one-shot query, so only a fault that is new counts.
        if set(checklist.check(other.join(around)).faults) - set(before.faults):
            score.caught += 1
        else:
            score.miss = f"{dialogue.id}: {other!r} passed for {argument.text!r}"
    return True


def _other_value(
    rules: CompiledRules, argument: Argument, dialogue: Dialogue, slots: dict[str, SlotUse], rng: random.Random
) -> str:
    """Another dialogue's value for the slot, or nothing."""
    said = as_text(dialogue.turns, "user").lower()
    pool = [
        value for value, _ in slots.get(argument.slot, SlotUse()).values.most_common(30) if value.lower() not in said
    ]
    return rng.choice([one for one in pool if not same_value(rules, argument.slot, argument.text, one)] or [""])


def _given(domain: Domain, dialogue: Dialogue) -> dict[str, str]:
    slots = (slot for turn in dialogue.turns if turn.speaker == "user" for slot in turn.slots)
    return {
        slot.name: slot.values[0]
        for slot in slots
        if slot.values and slot.values[0].lower() not in DONT_CARE
        if not ((rule := domain.rule_for(slot.name)) and (rule.optional or rule.kind == "result"))
    }


def _unverifiable(rules: CompiledRules, slots: dict[str, SlotUse]) -> Iterator[tuple[str, str]]:
    for name in rules.source.slots:
        if "*" not in name and name not in slots and name.partition(".")[0] not in rules.tools:
            yield name, f"no dialogue here has it. {nearest(name, slots) if slots else ''}".strip()
    for name, use in slots.items():
        if not (values := [value for value, _ in use.values.most_common(50)]):
            continue
        type_ = rules.type_of(name, values[0])
        if type_.kind == "flag" and not type_.cues:
            yield name, "it is a yes or a no. Declare it a `flag`, with the `cues` that say what it is about."
        elif type_.kind != "result" and not any(keys_of(value, type_, rules) for value in values):
            yield name, f"its values, such as {values[0]!r}, do not read as a {type_.kind}. Give it another kind."
