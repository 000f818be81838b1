"""Trying a domain's rules on its dialogues, with no model.

The user's own words stand in for a faithful query, and the same words with one value changed for a faulty one.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from toqb_ray.checks.profile import Profile
from toqb_ray.checks.values import INDIFFERENT, keys_of
from toqb_ray.checks.verifier import Verifier
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.errors import nearest
from toqb_ray.tasks.domain import Domain
from toqb_ray.tasks.kinds import task_for
from toqb_ray.tasks.preprocess import as_text
from toqb_ray.tasks.slot_survey import Evidence, survey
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
class Rehearsal:
    dialogues: int = 0
    accepted: int = 0
    """Dialogues whose own words state every slot that they require."""
    scores: dict[str, SlotScore] = field(default_factory=lambda: defaultdict(SlotScore))
    unverifiable: dict[str, str] = field(default_factory=dict)
    given: Counter[str] = field(default_factory=Counter)
    """By slot, the dialogues that annotate a value in a user's turn. Optional slots and results are left out."""
    waived: dict[str, str] = field(default_factory=dict)
    """By slot, one such value that no query has to state."""


def rehearse(domain: Domain, dialogues: Sequence[Dialogue]) -> Rehearsal:
    rng, verifier, slots = random.Random(0), Verifier(domain), survey(dialogues)
    result = Rehearsal(unverifiable=dict(_unverifiable(domain, slots)))
    for dialogue in rng.sample(dialogues, min(SAMPLE, len(dialogues))):
        checklist, said = verifier.prepare(dialogue), as_text(dialogue.turns, "user_unlabelled")
        # Taken together, the turns also hold values that the user went back on, so each is tried alone too.
        texts = [said, *(turn.text for turn in dialogue.turns if turn.speaker == "user")]
        readings = [(text, checklist.check(text)) for text in texts]
        result.dialogues += 1
        needed = {slot.name for slot in checklist.slots if slot.required}
        for name, value in _given(domain, dialogue).items():
            result.given[name] += 1
            if name not in needed:
                result.waived.setdefault(name, f"{dialogue.id}: {value!r}")
        all_found = True
        for slot in (slot for slot in checklist.slots if slot.required):
            score = result.scores[slot.name]
            score.required += 1
            stating = [pair for pair in readings if any(one.name == slot.name for one in pair[1].slots)]
            if not stating:
                all_found, score.miss = False, f"{dialogue.id}: {slot.value!r} was not found in the user's words"
                continue
            score.found += 1
            pool = [value for value, _ in slots[slot.name].values.most_common(30)] if slot.name in slots else []
            others = [one for one in pool if one.lower() not in said.lower()]
            others = [one for one in others if not verifier.same_value(slot.name, slot.value, one)]
            text, before = stating[0]
            around = re.split(rf"(?<!\w){re.escape(slot.value)}(?!\w)", text, flags=re.IGNORECASE)
            if others and len(around) > 1:
                other = rng.choice(others)
                score.changed += 1
                # The words as they stand are no one-shot query, so only a fault that is new counts.
                if set(checklist.check(other.join(around)).faults) - set(before.faults):
                    score.caught += 1
                else:
                    score.miss = f"{dialogue.id}: {other!r} passed for {slot.value!r}"
        result.accepted += all_found
    return result


def example_faults(domain: Domain) -> Iterator[str]:
    """An example that the rules would reject teaches the model to be rejected."""
    task = task_for(domain.model_copy(update={"examples": ()}))
    for number, example in enumerate(domain.examples):
        brief = task.prepare(task.source_of(example))
        if isinstance(brief, Skip):
            yield f"examples.{number}: {brief.reason}"
        else:
            faults = brief.check(example.query, False).faults
            yield from (f"examples.{number}.query: {fault.kind}: {fault.detail}" for fault in faults)


def _given(domain: Domain, dialogue: Dialogue) -> dict[str, str]:
    slots = (slot for turn in dialogue.turns if turn.speaker == "user" for slot in turn.slots)
    return {
        slot.name: slot.values[0]
        for slot in slots
        if slot.values and slot.values[0].lower() not in INDIFFERENT
        if not ((rule := domain.rule_for(slot.name)) and (rule.optional or rule.kind == "result"))
    }


def _unverifiable(domain: Domain, slots: dict[str, Evidence]) -> Iterator[tuple[str, str]]:
    profile = Profile(domain)
    for name in domain.slots:
        if "*" not in name and name not in slots:
            yield name, f"no dialogue here has it. {nearest(name, slots) if slots else ''}".strip()
    for name, evidence in slots.items():
        values = [value for value, _ in evidence.values.most_common(50)]
        if not values or profile.identifies(name, values[0]):
            continue
        kind = profile.type_of(name, values[0])
        if kind.kind == "flag" and not kind.cues:
            yield name, "it is a yes or a no. Declare it a `flag`, with the `cues` that say what it is about."
        elif kind.kind != "result" and not any(keys_of(value, kind, profile) for value in values):
            yield name, f"its values, such as {values[0]!r}, do not read as a {kind.kind}. Give it another kind."
