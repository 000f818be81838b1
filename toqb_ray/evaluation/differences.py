"""How an answer's calls differ from the gold's. Calls, and the members of a list, may come in any order."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import product
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.verdict import ArgumentPath, StatedSlot, leaves
from toqb_ray.evaluation.answers import ToolCall, spelled_as, text_of
from toqb_ray.evaluation.argument_rules import ArgumentRules

T = TypeVar("T")
Pairs = tuple[tuple[str, str], ...]


class Compared(Struct, frozen=True, gc=False):
    """A value of the gold beside the answer's. Either may be empty."""

    slot: str
    """Empty for the name of a call, whose values follow."""
    gold: str
    given: str
    verdict: Literal["right", "wrong", "uncounted"]


class Differences(Struct, frozen=True, gc=False):
    right: Pairs = ()
    wrong: Pairs = ()
    """Values that are given, and are not the gold's."""
    missed: Pairs = ()
    extra_calls: tuple[str, ...] = ()
    missed_calls: tuple[str, ...] = ()
    compared: tuple[Compared, ...] = ()
    """How the two sides were paired, for a reader. No score depends on it."""

    @property
    def count(self) -> int:
        return len(self.wrong) + len(self.missed) + len(self.extra_calls) + len(self.missed_calls)

    def __add__(self, other: "Differences") -> "Differences":
        return Differences(
            self.right + other.right,
            self.wrong + other.wrong,
            self.missed + other.missed,
            self.extra_calls + other.extra_calls,
            self.missed_calls + other.missed_calls,
            self.compared + other.compared,
        )

    def between(self, slot: str, gold: str, given: str) -> "Differences":
        """With a line in `compared` for the two values, or the two calls' names, that gave these differences."""
        line = Compared(
            slot, gold, given, "wrong" if self.count else "right" if self.right or not slot else "uncounted"
        )
        return replace(self, compared=(line,)) if gold or given or self.count else self


_NONE = Differences()


def call_differences(gold: Sequence[ToolCall], given: Sequence[ToolCall], rules: ArgumentRules) -> Differences:
    known = [*rules.gold.names, *rules.tools]

    def compare(ours: ToolCall | None, theirs: ToolCall | None) -> Differences:
        name = theirs and spelled_as(theirs.name, known)
        # Under the wrong tool the arguments are still compared, so that the tool alone takes the blame.
        values = _ArgumentComparer(ours or ToolCall(name or ""), rules).differences(theirs.arguments if theirs else {})
        extra, missed = (name,) if name else (), (ours.name,) if ours else ()
        tools = _NONE if extra == missed else Differences(extra_calls=extra, missed_calls=missed)
        return tools.between("", "".join(missed), "".join(extra)) + values

    return _in_any_order(gold, given, compare)


class _ArgumentComparer:
    """Compares an answer's arguments with those of one gold call."""

    def __init__(self, call: ToolCall, rules: ArgumentRules) -> None:
        self._call, self._rules, self._gold = call, rules, rules.gold
        own = [self._stated(path, value) for path, value in leaves(call.arguments)]
        self._required = {slot.name for slot in own if slot.required}
        self._optional = [slot for slot in own if slot.name not in self._required]

    def differences(self, given: dict[str, Any]) -> Differences:
        return self._compare((), self._call.arguments, given)

    def _compare(self, path: ArgumentPath, ours: Any, theirs: Any) -> Differences:
        """None on either side is a value that is not there."""
        if isinstance(ours, list) or isinstance(theirs, list):
            return _in_any_order(_members(ours), _members(theirs), lambda one, other: self._compare(path, one, other))
        if not isinstance(ours, dict) and not isinstance(theirs, dict):
            return self._values(path, ours, theirs).between(self._slot(path), text_of(ours), text_of(theirs))
        if not all(one is None or isinstance(one, dict) for one in (ours, theirs)):
            return self._compare(path, ours, None) + self._compare(path, None, theirs)
        given = {self._key(key, ours or (), theirs): value for key, value in (theirs or {}).items()}
        found = (
            self._compare((*path, key), (ours or {}).get(key), given.get(key))
            if ours is None or key in ours or not self._rules.is_demanded(self._slot((*path, key)))
            else _NONE.between(self._slot((*path, key)), "", text_of(given[key]))
            for key in {**(ours or {}), **given}
        )
        return sum(found, _NONE)

    def _values(self, path: ArgumentPath, ours: Any, theirs: Any) -> Differences:
        slot, given, rules = self._slot(path), text_of(theirs), self._rules
        gold = None if ours is None else self._stated(path, ours)
        owed: Pairs = ((slot, gold.value),) if gold and gold.required else ()
        if gold and given and (given == text_of(ours) or rules.same(slot, gold.value, given)):
            return Differences(right=owed)
        if rules.is_no_value(slot, given):
            return (
                Differences(right=owed)
                if gold and rules.may_be_left_out(slot, gold.value)
                else Differences(missed=owed)
            )
        if gold and (gold.required or rules.is_stated(gold)):
            return Differences(wrong=((slot, given),), missed=((slot, gold.value),))
        if self._is_open(slot, gold) or slot in self._gold.unchecked or rules.is_default(slot, given):
            return _NONE
        return Differences(wrong=((slot, given),))

    def _is_open(self, slot: str, gold: StatedSlot | None) -> bool:
        """Whether any value will do. A list is not open once the query states a member."""
        optional = [one for one in self._optional if one.name == slot]
        if slot in self._required or (gold is None and any(map(self._rules.is_stated, optional))):
            return False
        return bool(optional) or self._rules.is_optional(slot)

    def _key(self, key: str, ours: Collection[str], theirs: Collection[str]) -> str:
        if (known := spelled_as(key, ours)) not in ours:
            known = spelled_as(key, self._rules.argument_names)
        return key if known in theirs else known

    def _slot(self, path: ArgumentPath) -> str:
        return self._gold.slot_name(self._call.name, path)

    def _stated(self, path: ArgumentPath, value: Any) -> StatedSlot:
        """`slots` says whether a value is required, and keeps what its type drops, such as a currency."""
        name, text = self._slot(path), text_of(value)
        alike = [slot for slot in self._gold.slots if slot.name == name]
        if len(alike) > 1:
            exact = [slot for slot in alike if slot.value == text]
            alike = exact or [slot for slot in alike if self._rules.same(name, slot.value, text)]
        return alike[0] if alike else StatedSlot(name, text, True)


def _members(value: Any) -> list[Any]:
    return [one for one in (value if isinstance(value, list) else [value]) if one is not None]


def _in_any_order(
    ours: Sequence[T], theirs: Sequence[T], compare: Callable[[T | None, T | None], Differences]
) -> Differences:
    if len(ours) == len(theirs) == 1:
        return compare(ours[0], theirs[0])
    rows, columns = range(len(ours)), range(len(theirs))
    paired = {(row, column): compare(ours[row], theirs[column]) for row, column in product(rows, columns)}
    ours_alone = {row: compare(ours[row], None) for row in rows}
    theirs_alone = {column: compare(None, theirs[column]) for column in columns}
    # If one matching covers the gold's needed members and another the answer's, one covers both
    # (Mendelsohn and Dulmage).
    fits = [pair for pair, found in paired.items() if not found.count]
    if _can_all_be_matched((row for row in rows if ours_alone[row].count), fits) and _can_all_be_matched(
        (column for column in columns if theirs_alone[column].count), [(column, row) for row, column in fits]
    ):
        right = tuple(pair for one in ours_alone.values() for pair in one.right + one.missed)
        # The likeliest pairs may leave over a member that another matching covers.
        lines = _likeliest({pair: paired[pair] for pair in fits}, ours_alone, theirs_alone).compared
        shown = (replace(line, verdict="right") if line.verdict == "wrong" else line for line in lines)
        return Differences(right=right, compared=tuple(shown))
    # The answer is wrong, and the likeliest pairs say how.
    return _likeliest(paired, ours_alone, theirs_alone)


def _likeliest(
    paired: dict[tuple[int, int], Differences], ours_alone: dict[int, Differences], theirs_alone: dict[int, Differences]
) -> Differences:
    total, ours_alone, theirs_alone = _NONE, dict(ours_alone), dict(theirs_alone)
    for row, column in sorted(paired, key=lambda pair: _unlikeness(paired[pair])):
        if row in ours_alone and column in theirs_alone:
            total += paired[row, column]
            del ours_alone[row], theirs_alone[column]
    return sum([*ours_alone.values(), *theirs_alone.values()], total)


def _unlikeness(found: Differences) -> tuple[int, int, int]:
    return len(found.missed_calls), -len(found.right), found.count


def _can_all_be_matched(needed: Iterable[int], fits: Sequence[tuple[int, int]]) -> bool:
    """Bipartite matching by augmenting paths: whether each of `needed` can have a partner of its own."""
    taken: dict[int, int] = {}

    def match(one: int, tried: set[int]) -> bool:
        for partner in (partner for own, partner in fits if own == one and partner not in tried):
            tried.add(partner)
            if partner not in taken or match(taken[partner], tried):
                taken[partner] = one
                return True
        return False

    return all(match(one, set()) for one in needed)
