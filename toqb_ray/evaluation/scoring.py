"""One answer against its gold."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.verdict import leaves, required
from toqb_ray.evaluation.answers import Prediction, ToolCall, plain_name, spelled_as, text_of
from toqb_ray.evaluation.argument_rules import ArgumentRules
from toqb_ray.evaluation.differences import Compared, Differences, Pairs, call_differences
from toqb_ray.evaluation.gold import Gold, dotted

UNREADABLE = "no answer that can be read"
_MOST_SHOWN, _LONGEST_SHOWN = 6, 80


class Score(Struct, frozen=True, gc=False):
    answered: bool
    differences: Differences

    @property
    def right(self) -> bool:
        """Whether it counts for `call_accuracy`."""
        return self.answered and not self.differences.count

    @property
    def joint(self) -> bool:
        return self.answered and not (self.differences.wrong or self.differences.missed)

    @property
    def intent(self) -> bool:
        return self.answered and not (self.differences.extra_calls or self.differences.missed_calls)

    @property
    def wrong_arguments(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.differences.wrong + self.differences.missed))

    @property
    def reason(self) -> str:
        """Why it is not right."""
        if not self.answered:
            return UNREADABLE
        found = self.differences
        extra, missed = ", ".join(found.extra_calls[:_MOST_SHOWN]), ", ".join(found.missed_calls)
        if extra and missed:
            return f"calls {extra}, not {missed}"
        if extra or missed:
            return f"calls {extra}, which was not asked for" if extra else f"does not call {missed}"
        wrong, owed = _by_slot(found.wrong), _by_slot(found.missed)
        faults = [
            f"{slot} is {given}, not {owed[slot]}" if slot in owed else f"{slot} is {given}, which was not asked for"
            for slot, given in wrong.items()
        ]
        faults += (f"{slot} lacks {gold}" for slot, gold in owed.items() if slot not in wrong)
        return "; ".join(faults[:_MOST_SHOWN])


def score(
    gold: Gold,
    answer: Prediction | None,
    rules: CompiledRules,
    slot_names: Sequence[str] = (),
    names_tools: bool = True,
) -> Score:
    """`slot_names` are the domain's. An assistant that never `names_tools` is held to its slots alone."""
    arguments = ArgumentRules(gold, rules).with_demanded_as_required()
    if answer is None:
        owed = required(arguments.gold.slots)
        lines = (Compared(name, value, "", "wrong") for name, value in [("", ", ".join(gold.names)), *owed] if value)
        return Score(False, Differences(missed=owed, compared=tuple(lines)))
    if answer.calls is not None and gold.calls is not None:
        found = call_differences(gold.calls, answer.calls, arguments)
        # `slots` has a value that several calls share once.
        right = tuple(pair for pair in dict.fromkeys(found.right) if pair not in found.missed)
        return Score(True, replace(found, right=right, missed=tuple(dict.fromkeys(found.missed))))
    known = [*(slot.name for slot in gold.slots), *gold.unchecked, *slot_names]
    slots = answer.slots if answer.calls is None else tuple(_as_slots(answer.calls, known))
    others = [gold.slot_name(tool, (name,)) for tool in gold.names for name in arguments.argument_names]
    named = (
        (own if (own := spelled_as(name, known)) in known else spelled_as(name, others), value) for name, value in slots
    )
    given = tuple(pair for pair in named if not arguments.is_no_value(*pair))
    intent = _intent_differences(gold, replace(answer, slots=given), names_tools)
    if names_tools:
        intent = intent.between("", ", ".join(gold.names), ", ".join(answer.names))
    return Score(True, intent + _slot_differences(given, arguments))


def _intent_differences(gold: Gold, answer: Prediction, names_tools: bool) -> Differences:
    """Where one side has only slots. An intent names one call, so any of the gold's will do."""
    if gold.calls == ():
        return Differences(extra_calls=tuple(answer.names))
    if not (answer.names or answer.slots):
        return Differences(missed_calls=tuple(gold.names) or ("any tool",))
    if not (gold.names and names_tools):
        return Differences()
    extra = tuple(name for name in answer.names if plain_name(name) not in map(plain_name, gold.names))
    return Differences(extra_calls=extra, missed_calls=tuple(gold.names) * (len(extra) == len(answer.names)))


def _slot_differences(given: Iterable[tuple[str, str]], rules: ArgumentRules) -> Differences:
    gold = rules.gold
    missed = list(required(gold.slots))
    needed = {name for name, _ in missed}
    right, wrong, lines = [], [], []
    for name, value in _split_values(given, rules):
        if hit := next((one for one in missed if one[0] == name and rules.same(name, one[1], value)), None):
            missed.remove(hit)
            right.append(hit)
            lines.append(Compared(*hit, value, "right"))
            continue
        stated = [slot for slot in gold.slots if slot.name == name]
        if name in needed or any(map(rules.is_stated, stated)):
            # An optional value, or a right one said twice.
            free = any(rules.same(name, one.value, value) for one in stated)
        else:
            free = bool(stated) or rules.is_optional(name) or rules.is_demanded(name) or rules.is_default(name, value)
        if not free and name not in gold.unchecked:
            wrong.append((name, value))
        else:
            lines.append(Compared(name, stated[0].value if stated else "", value, "uncounted"))
    implied = [one for one in missed if one[0] not in dict(wrong) and rules.may_be_left_out(*one)]
    missed = [one for one in missed if one not in implied]
    lines += [*(Compared(*one, "", "right") for one in implied), *_side_by_side(missed, wrong, gold)]
    return Differences((*right, *implied), tuple(wrong), tuple(missed), compared=tuple(lines))


def _side_by_side(
    missed: Sequence[tuple[str, str]], wrong: Sequence[tuple[str, str]], gold: Gold
) -> Iterator[Compared]:
    for name in dict.fromkeys(name for name, _ in [*missed, *wrong]):
        ours, theirs = ([value for own, value in pairs if own == name] for pairs in (missed, wrong))
        optional = [slot.value for slot in gold.slots if slot.name == name and not slot.required]
        for one, other in zip_longest(ours or optional[:1], theirs, fillvalue=""):
            yield Compared(name, one, other, "wrong")


def _split_values(given: Iterable[tuple[str, str]], rules: ArgumentRules) -> Iterator[tuple[str, str]]:
    """There are two values in "a or b", and in "a, b" where the gold has several."""
    for name, value in given:
        golds = [slot.value for slot in rules.gold.slots if slot.name == name]
        whole = any(gold.casefold() == value.casefold() for gold in golds)
        several = len(golds) > 1 and not any(rules.same(name, gold, value) for gold in golds)
        for part in [value] if whole else re.split(r"\s+or\s+" + r"|\s*[,;]\s+" * several, value):
            yield name, part


def _as_slots(calls: Iterable[ToolCall], known: Sequence[str]) -> Iterator[tuple[str, str]]:
    for call in calls:
        for path, value in leaves(call.arguments):
            name = dotted(path)
            if text := text_of(value):
                yield (full if (full := spelled_as(f"{call.name}.{name}", known)) in known else name), text


def _by_slot(pairs: Pairs) -> dict[str, str]:
    names = dict.fromkeys(name for name, _ in pairs[: _MOST_SHOWN**2])
    return {
        name: " and ".join([repr(v[:_LONGEST_SHOWN]) for n, v in pairs if n == name][:_MOST_SHOWN]) for name in names
    }
