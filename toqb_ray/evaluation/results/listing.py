"""Which of a domain's names and rows the page lists, and in what order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, zip_longest
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.evaluation.differences import Compared
from toqb_ray.evaluation.results.gate import Change, Shift
from toqb_ray.evaluation.results.scores import OUTCOMES, Accuracy, DomainResult, ScoredRow

T = TypeVar("T")
Key = tuple[str, str]
"""A kind of group and a name, such as `argument` and `book.time`."""

NEWLY_FAILING, UNANSWERED = ("newly failing", ""), ("unanswered", "")
_MOST_MISSES, _MOST_OTHER_ROWS, _MOST_NAMES, _MOST_LINES = 300, 60, 40, 24


class Group(Struct):
    """Misses that a link leads to."""

    number: int
    count: int
    listed: int = 0


class Card(Struct, frozen=True):
    row: ScoredRow
    groups: dict[Key, Group] = {}

    @property
    def lines(self) -> list[Compared]:
        """If there are too many, the wrong ones are kept. A value's name does not repeat its call's."""
        lines, call = [], ""
        for line in self.row.score.differences.compared:
            call = call if line.slot else line.gold or line.given
            lines.append(replace(line, slot=line.slot.removeprefix(f"{call}.") or line.slot))
        places = sorted(range(len(lines)), key=lambda at: (lines[at].verdict != "wrong", bool(lines[at].slot)))
        return [lines[at] for at in sorted(places[:_MOST_LINES])]


class Cards(Struct, frozen=True):
    listed: list[Card]
    count: int


class Listing(Struct, frozen=True):
    result: DomainResult
    change: Change | None
    parts: dict[str, dict[str, Accuracy]]
    shifts: dict[str, dict[str, Shift]]
    """Both by breakdown, the worst first."""
    groups: dict[Key, Group]
    misses: Cards
    newly_passing: Cards
    missed_dialogues: Cards


def listing_of(result: DomainResult, change: Change | None, domains: int) -> Listing:
    """`domains` is how many share the page, and so its limits."""
    most_names, sharers = _MOST_NAMES // min(domains, 4), min(domains, 10)
    breakdowns = result.breakdowns()
    parts = {
        what: _first(dict(sorted(breakdowns[what].items(), key=lambda pair: -pair[1].errors)), most_names)
        for what in OUTCOMES
        if what in breakdowns
    }
    changed = change.shifts if change else {}
    shifts = {
        what: _first(own, most_names) for what, own in changed.items() if own and (what != "variant" or what in parts)
    }
    misses = [row for row in result.queries.rows if not row.score.right]
    members = _members(misses, change, parts, shifts)
    groups = {key: Group(number, len(rows)) for number, (key, rows) in enumerate(members.items())}
    cards = {row.question.key: Card(row) for row in _round_robin([*members.values(), misses], _MOST_MISSES // sharers)}
    for key, rows in members.items():
        for card in (cards[row.question.key] for row in rows if row.question.key in cards):
            card.groups[key] = groups[key]
            groups[key].listed += 1

    def urgency(card: Card) -> tuple[int, ...]:
        firsts = (
            min((one.number for (kind, _), one in card.groups.items() if kind == what), default=len(groups))
            for what in OUTCOMES
        )
        return NEWLY_FAILING not in card.groups, *firsts

    def some(rows: Sequence[ScoredRow]) -> Cards:
        return Cards([Card(row) for row in rows[: _MOST_OTHER_ROWS // sharers]], len(rows))

    return Listing(
        result,
        change,
        parts,
        shifts,
        groups,
        Cards(sorted(cards.values(), key=urgency), len(misses)),
        some(change.newly_passing if change else []),
        some([row for row in result.tracking.final.rows if not row.score.joint] if result.tracking else []),
    )


def _members(
    misses: Sequence[ScoredRow],
    change: Change | None,
    parts: Mapping[str, Iterable[str]],
    shifts: Mapping[str, Mapping[str, Shift]],
) -> dict[Key, list[ScoredRow]]:
    """The misses behind each link, where there are any."""
    wrong: dict[Key, list[ScoredRow]] = defaultdict(list)
    for what in parts:
        for row in misses:
            for name in (name for name, right in OUTCOMES[what](row).items() if not right):
                wrong[what, name].append(row)
    members = {(what, name): wrong[what, name] for what, names in parts.items() for name in names}
    members[UNANSWERED] = [row for row in misses if row.answer is None]
    members[NEWLY_FAILING] = change.newly_failing if change else []
    for what, own in shifts.items():
        members |= {(f"newly failing {what}", name): one.newly_failing for name, one in own.items()}
    return {key: rows for key, rows in members.items() if rows}


def _round_robin(groups: Sequence[Sequence[ScoredRow]], most: int) -> list[ScoredRow]:
    """The first of each group, however many that makes, and then the next of each while there is room."""
    chosen: dict[str, ScoredRow] = {}
    for turn, rows in enumerate(islice(zip_longest(*groups), most)):
        for row in filter(None, rows):
            if not turn or len(chosen) < most:
                chosen[row.question.key] = row
    return list(chosen.values())


def _first(named: Mapping[str, T], most: int) -> dict[str, T]:
    return dict(islice(named.items(), most))
