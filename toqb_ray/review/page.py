"""What the page asks for, and the HTML that it gets. The place is in the page's address, and none is kept here."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import msgspec
from msgspec import Struct

from toqb_ray.analysis.intervals import Estimate, Proportion
from toqb_ray.analysis.pages import render
from toqb_ray.errors import UsageError
from toqb_ray.review import decide
from toqb_ray.review.decide import KINDS, Shown, as_seen, read_row
from toqb_ray.review.output import LiveOutput
from toqb_ray.review.queue import QueueName, Queues, RowName
from toqb_ray.store.heartbeat import has_live_run
from toqb_ray.store.reviews.sample import sample_size

KEYS = dict(zip(KINDS, "123456789gvtpdc", strict=True))
"""One each, and no letter that does something else, so that no key is left over for the next row."""


class Place(Struct, frozen=True):
    queue: QueueName = "published"
    domain: str = ""
    fault: str = ""
    of: str = ""
    row: str = ""
    """A domain, and an id in it. With neither, the first undecided row."""
    move: Literal["", "next", "previous", "undecided", "end"] = ""


class Action(Struct, frozen=True, forbid_unknown_fields=True):
    of: str
    row: str
    seen: str
    query: str | None = None
    calls: str | None = None
    fault: str | None = None
    at_random: bool = False


class ReviewPage:
    def __init__(self, output: LiveOutput, on_decision: Callable[[], None]) -> None:
        self.output = output
        self._on_decision = on_decision

    def view(self, place: Place) -> dict[str, Any]:
        queues = Queues(self.output, place.domain, sample_size(self.output.store))
        queue = queues.in_order(place.queue, place.fault)
        current = RowName(place.of, place.row) if place.row else None
        at = queue.place_of(current)
        offered: Iterable[RowName]
        if place.move == "previous":
            offered = queue.before(at) if at or not current else [current]
        elif place.move == "end":
            offered = []
        elif current and not place.move:
            offered = [current]
        else:
            offered = queue.after(at, undecided=place.move != "next" or at is None)
        shown = next(filter(None, (read_row(self.output, row) for row in offered)), None)
        html = _render(
            "row.html",
            place=place,
            shown=shown,
            is_gone=bool(current and not place.move and not shown),
            position=queue.place_of(shown.name if shown else None),
            counts=queues.counts(place.fault),
            error_rate=error_rate(queues),
            signs=queues.signs(shown.name) if shown else [],
            is_running=has_live_run(self.output.store),
            keys=KEYS,
            **_if_accepted(shown),
        )
        return {"html": html, "domains": list(self.output.manifest.domains), "output": self.output.store.root}

    def check(self, action: Action) -> dict[str, Any]:
        shown = self._shown(action)
        proposal = shown.proposal(action.query, action.calls)
        html = _render("check.html", proposal=proposal, shown=shown)
        return {"html": html, "calls": _indented(proposal.row["calls"]), "warns": bool(proposal.warnings)}

    def decide(self, action: Action) -> dict[str, Any]:
        shown = self._shown(action)
        if action.fault is None:
            decide.accept(self.output, shown, action.query, action.calls, action.at_random)
        else:
            decide.reject(self.output, shown, action.fault, action.at_random)
        return self._outcome(shown)

    def undo(self, action: Action) -> dict[str, Any]:
        decide.undo(self.output, shown := self._shown(action))
        return self._outcome(shown)

    def _shown(self, action: Action) -> Shown:
        return as_seen(self.output, RowName(action.of, action.row), action.seen)

    def _outcome(self, before: Shown) -> dict[str, Any]:
        self._on_decision()
        after = read_row(self.output, before.name) or before
        return {"html": _render("outcome.html", before=before, after=after), "seen": after.seen}


def error_rate(queues: Queues) -> str:
    """Each domain's sample is as large as any other's, so they are weighted, as in the report."""
    strata = [(Proportion.of(one.wrong, one.read), one.passed) for one in queues.samples.values() if one.read]
    if not strata:
        return "none read yet"
    counts = f"{sum(one.hits for one, _ in strata):,} of {sum(one.trials for one, _ in strata):,}"
    if len(strata) == len(queues.samples) == 1:
        return f"{counts}, {strata[0][0]}"
    return f"{counts}, or {Estimate.of_strata(strata)} by the sizes of the domains that were read"


def _if_accepted(shown: Shown | None) -> dict[str, Any]:
    try:
        proposal = shown.proposal() if shown else None
    except UsageError as error:
        return {"proposal": None, "obstacle": str(error), "calls": ""}
    return {"proposal": proposal, "obstacle": "", "calls": _indented(proposal.row["calls"] if proposal else None)}


def _indented(calls: str | None) -> str:
    return msgspec.json.format(calls) if calls else ""


def _render(template: str, **values: Any) -> str:
    return render(f"review/templates/{template}", **values).decode()
