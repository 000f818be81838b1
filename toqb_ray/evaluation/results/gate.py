"""Whether a scoring passes: against a floor, and against an earlier scoring of the same queries."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.analysis.intervals import paired_p
from toqb_ray.corpora.io.content import decoded_text, parse_json
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.dataset import EvalSet, Question
from toqb_ray.evaluation.options import EvalOptions
from toqb_ray.evaluation.results.scores import OUTCOMES, DomainResult, ScoredRow
from toqb_ray.store.objects.locations import read_bytes


class _BaselineRow(Struct, gc=False):
    id: str
    digest: str
    right: bool
    answered: bool = True
    wrong_arguments: tuple[str, ...] | None = None


class _BaselineDomain(Struct):
    rows: list[_BaselineRow]


class Shift(Struct):
    """The change in the errors of one tool, argument or variant."""

    before: int = 0
    newly_failing: list[ScoredRow] = []
    newly_passing: int = 0

    @property
    def now(self) -> int:
        return self.before + len(self.newly_failing) - self.newly_passing

    def as_json(self) -> dict[str, int]:
        changed = {"newly_failing": len(self.newly_failing), "newly_passing": self.newly_passing}
        return {"errors_before": self.before, "errors_now": self.now} | changed


class Change(Struct, frozen=True):
    """The change from a baseline, over the rows that both have."""

    compared: int
    was_right: int
    newly_failing: list[ScoredRow]
    newly_passing: list[ScoredRow]
    only_now: int
    only_before: int
    """A row whose query or gold has changed counts in both."""
    shifts: dict[str, dict[str, Shift]] = {}
    """By breakdown, those that changed, the worst first. It lacks `argument` if the baseline does not say."""

    @property
    def is_right(self) -> int:
        return self.was_right + len(self.newly_passing) - len(self.newly_failing)

    @property
    def before(self) -> float:
        return self.was_right / self.compared

    @property
    def now(self) -> float:
        return self.is_right / self.compared

    @property
    def p(self) -> float:
        """A sign test over dialogues, which is McNemar's where each has one row."""
        gains = Counter(row.question.dialogue for row in self.newly_passing)
        gains.subtract(row.question.dialogue for row in self.newly_failing)
        return paired_p(sum(gain > 0 for gain in gains.values()), sum(gain < 0 for gain in gains.values()))

    def __str__(self) -> str:
        return (
            f"{self.before:.1%} to {self.now:.1%} on {self.compared:,} queries: {len(self.newly_failing):,} newly "
            f"fail and {len(self.newly_passing):,} newly pass (p = {self.p:.2g})"
        )

    def as_json(self) -> dict[str, Any]:
        ids = {name: [row.question.id for row in getattr(self, name)] for name in ("newly_failing", "newly_passing")}
        totals = {name: getattr(self, name) for name in ("compared", "before", "now", "p", "only_now", "only_before")}
        shifts = {f"{what}s": {name: one.as_json() for name, one in own.items()} for what, own in self.shifts.items()}
        return totals | ids | shifts


class Baseline:
    def __init__(self, path: str, sets: Sequence[EvalSet]) -> None:
        """Raises UsageError unless it has answers to half of each set's queries."""
        try:
            domains = msgspec.convert(
                parse_json(path, decoded_text(path, read_bytes(path))), dict[str, _BaselineDomain]
            )
        except msgspec.ValidationError as error:
            raise UsageError(
                f"{path} is not a scoring ({error}). Give what `toqb eval --json` printed, or an earlier --name."
            ) from None
        # Against a row with no answer, no assistant could do worse.
        self._rows = {
            name: {(row.id, row.digest): row for row in one.rows if row.answered} for name, one in domains.items()
        }
        for own in sets:
            covered = sum(_key(one) in self._rows.get(own.name, ()) for one in own.queries)
            if covered < len(own.queries) / 2:
                raise UsageError(
                    f"The baseline {path} has {f'only {covered:,}' if covered else 'none'} of these queries of "
                    f"{own.name} answered, with the same text and gold. It needs half of the {len(own.queries):,}. "
                    "Score the earlier assistant on them, or choose others with --domain or --split."
                )

    def change(self, result: DomainResult) -> Change:
        earlier, rows = self._rows[result.domain], result.queries.rows
        pairs = [(earlier[key], row) for row in rows if (key := _key(row.question)) in earlier]
        names_arguments = all(was.right or was.wrong_arguments is not None for was, _ in pairs)
        return Change(
            len(pairs),
            sum(was.right for was, _ in pairs),
            [row for was, row in pairs if was.right and not row.score.right],
            [row for was, row in pairs if row.score.right and not was.right],
            len(rows) - len(pairs),
            len(earlier) - len(pairs),
            {what: _shifts(what, pairs) for what in OUTCOMES if what != "argument" or names_arguments},
        )


def _shifts(what: str, pairs: Sequence[tuple[_BaselineRow, ScoredRow]]) -> dict[str, Shift]:
    shifts: dict[str, Shift] = defaultdict(Shift)
    for was, row in pairs:
        outcomes = OUTCOMES[what](row)
        before = set(() if was.right else (was.wrong_arguments or ()) if what == "argument" else outcomes)
        for name in before:
            shifts[name].before += 1
            shifts[name].newly_passing += outcomes.get(name, True)
        for name in (name for name, right in outcomes.items() if not right and name not in before):
            shifts[name].newly_failing.append(row)
    changed = ((name, one) for name, one in shifts.items() if one.newly_failing or one.newly_passing)
    return dict(sorted(changed, key=lambda pair: (pair[1].before - pair[1].now, pair[0])))


def gate_failures(result: DomainResult, change: Change | None, options: EvalOptions) -> Iterator[str]:
    rows = result.queries.rows
    lost = [row for row in rows if row.failure]
    # A file may leave out a few rows, as those that a system could not parse.
    is_strict = options.fail_under is not None or options.baseline or options.predictions is None
    if lost and (is_strict or len(lost) > len(rows) / 2):
        yield f"{len(lost):,} of {len(rows):,} queries got no answer, such as {lost[0].question.id}: {lost[0].failure}"
    if options.fail_under is not None and result.call_accuracy < options.fail_under:
        right = f"{sum(row.score.right for row in rows):,} of {len(rows):,}"
        yield f"call accuracy is {result.call_accuracy:.1%} ({right}), under {options.fail_under * 100:g}%"
    if change and change.now < change.before and change.p <= (options.significance or 1):
        yield f"call accuracy fell from {change}"


def _key(question: Question) -> tuple[str, str]:
    return question.id, question.digest
