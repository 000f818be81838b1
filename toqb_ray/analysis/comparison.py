"""Which of several ways to ask does best on the same items, if any does. The page and the terminal share its words."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import polars as pl
from msgspec import Struct

from toqb_ray.analysis.intervals import Proportion, paired_p
from toqb_ray.analysis.pages import render
from toqb_ray.analysis.stats import measures
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.llm.request import Message
from toqb_ray.llm.spend import Cost
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.layout import COMPARISON_PAGE
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.tables.parquet import SCHEMAS
from toqb_ray.tasks.domain_task import AnyTask
from toqb_ray.tasks.rounds.policy import RoundPolicy
from toqb_ray.tasks.rows import stored_source
from toqb_ray.tasks.task import Skip

_ALPHA = 0.05
_LEAST_P = 0.0001
_NOUNS = {"dialogues": "dialogue", "meanings": "meaning", "utterances": "sentence"}
_COLUMNS = ["id", "digest", "position", "status", "fingerprint", "turns"]
_COLUMNS += ["prompt_tokens", "completion_tokens", "usd", "unpriced_tokens"]
_HAS_ENDED = (pl.col("status") != "failed") | (pl.col("fingerprint").is_not_null() & (pl.col("turns").list.len() > 0))
"""A failed row is a refusal, unless a rerun would take it up, or it crashed its worker and so has no source."""


class EntrantSetup(Struct, frozen=True):
    """An entrant, before its results."""

    name: str
    task: AnyTask
    policy: RoundPolicy


class ComparedInput(Struct, frozen=True):
    paths: tuple[str, ...]
    corpus: str | None
    """The fetched one, where no path is given."""
    limit: int | None
    sample: int | None
    seed: int | None

    def __str__(self) -> str:
        source = ", ".join(self.paths) or (f"the corpus {self.corpus}" if self.corpus else "the domain's own meanings")
        if self.sample:
            return f"{source}: a sample of {self.sample:,}, with seed {self.seed}"
        return f"{source}: the first {self.limit:,}" if self.limit else source


class EntrantPrompt(Struct, frozen=True):
    options: dict[str, Any]
    template: str | None
    messages: tuple[Message, ...]
    """As they were worded for the comparison's example."""


class Entrant(Struct, frozen=True):
    """Its figures are of the counted items."""

    name: str
    rows: str
    """Its domain in the output."""
    model: str
    judge: str | None
    prompt: EntrantPrompt
    success: Proportion
    failed: int
    refused: int
    refusal: str | None
    """The commonest reason."""
    behind: int
    ahead: int
    """Items that only the leader passed, and those that only it passed."""
    p: float | None
    """Against the leader, corrected for the number of pairs. None for the leader, and in an unfinished comparison."""
    tokens: int
    usd: float
    unpriced_tokens: int
    """Those that `usd` leaves out."""
    measures: dict[str, float]

    @property
    def cost(self) -> str:
        return Cost(self.tokens, self.usd, self.unpriced_tokens).price


class ResultTable(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


class Comparison(Struct, frozen=True):
    domain: str
    made: datetime
    input: ComparedInput
    unit: str
    """What an item is."""
    counted: int
    skipped: int
    """No entrant found anything to ask for."""
    not_reached: int
    """By one entrant or more."""
    example: str | None
    """The id of the item whose prompts are shown."""
    stopped: str
    """Why it is unfinished, if it is."""
    entrants: list[Entrant]
    """The leader first."""
    winner: str | None

    @property
    def pairs(self) -> int:
        return math.comb(len(self.entrants), 2)

    @property
    def conclusion(self) -> str:
        if self.stopped:
            return "There is no winner yet: the comparison is unfinished."
        if not self.counted:
            return f"There is no winner: no {self.unit} could be counted."
        if self.winner:
            return f"{self.winner} wins: it does better than each of the others (p < {_ALPHA})."
        leader, *others = self.entrants
        close = ", ".join(one.name for one in others if not _is_beaten(one))
        return f"There is no winner: on {self._some(self.counted)}, {leader.name} cannot be told from {close}."

    @property
    def facts(self) -> dict[str, str]:
        left_out = {"with nothing to ask for": self.skipped, "not reached": self.not_reached}
        each = "".join(f", {count:,} {why}" for why, count in left_out.items() if count)
        total = self.counted + self.skipped + self.not_reached
        return {
            "Made": f"{self.made:%Y-%m-%d %H:%M} UTC",
            "Input": str(self.input),
            f"{self.unit.capitalize()}s": f"{total:,} ({self.counted:,} counted{each})" if each else f"{total:,}",
            "Model": ", ".join(dict.fromkeys(one.model for one in self.entrants)),
            "Judge": ", ".join(dict.fromkeys(one.judge or "none: the rules alone" for one in self.entrants)),
        }

    @property
    def caveats(self) -> list[str]:
        notes = [
            f"{one.name} got no answer on {self._some(one.refused)}, most often {one.refusal}"
            for one in self.entrants
            if one.refused
        ]
        if any(one.unpriced_tokens and one.usd for one in self.entrants):
            notes.append('A cost is "at least" where some of its answers were bought with no price.')
        return notes

    @property
    def outcomes(self) -> ResultTable:
        rows = [
            [one.name, f"{one.success.hits:,}", f"{one.failed:,}", f"{one.refused:,}", str(one.success)]
            for one in self.entrants
        ]
        return ResultTable(
            ["Entrant", "Passed", "Failed", "Refused", "Success (95% interval)"], rows if self.counted else []
        )

    @property
    def against_leader(self) -> ResultTable:
        rows = [
            [one.name, f"{one.behind:,}", f"{one.ahead:,}", f"< {_LEAST_P}" if one.p < _LEAST_P else f"{one.p:.4f}"]
            for one in self.entrants
            if one.p is not None
        ]
        return ResultTable(["Entrant", "Only the leader passed", "Only it passed", "p"], rows)

    @property
    def costs(self) -> ResultTable:
        names = list(dict.fromkeys(name for one in self.entrants for name in one.measures))
        rows = [
            [one.name, f"{one.tokens:,}", one.cost]
            + [f"{one.measures[name]:.3f}" if name in one.measures else "" for name in names]
            for one in self.entrants
        ]
        return ResultTable(["Entrant", "Tokens", "Cost", *names], rows if self.counted else [])

    def _some(self, count: int) -> str:
        return f"{count:,} {self.unit}{'s' * (count != 1)}"


def compare(dataset: Dataset, entries: Sequence[EntrantSetup], input_: ComparedInput, stopped: str) -> Comparison:
    """Of one domain's entrants. An item counts for all of them or for none."""
    frames = [_items(dataset, one.task.name) for one in entries]
    items = (
        pl.concat(frames)
        .group_by("position", "digest")
        .agg(ended=pl.sum("ended") == len(frames), skipped=(pl.col("status") == "skipped").all())
    )
    ended = items.filter("ended")
    counted = ended.filter(~pl.col("skipped"))
    own = [frame.join(counted, ["position", "digest"], "semi").sort("position") for frame in frames]
    ranked = sorted(zip(entries, own, strict=True), key=lambda pair: -pair[1]["passed"].sum())
    leader = ranked[0][1]
    first = leader["id"].head(1).to_list()
    example = _source(dataset, ranked[0][0].task.name, first[0]) if first else None

    def entrant(entry: EntrantSetup, frame: pl.DataFrame) -> Entrant:
        task, policy, passed = entry.task, entry.policy, frame["passed"]
        refused = frame.filter(status="failed")["id"].to_list()
        reasons = pl.Series([row["reason"] for row in dataset.rows(task.name, "rejected", refused)])
        behind, ahead = int((leader["passed"] & ~passed).sum()), int((passed & ~leader["passed"]).sum())
        is_tested = counted.height and not stopped and frame is not leader
        means = measures(dataset, task.name, frame["id"]) if counted.height else {}
        return Entrant(
            name=entry.name,
            rows=task.name,
            model=policy.model,
            judge=policy.judge,
            prompt=_prompt(entry, example),
            success=Proportion.of(int(passed.sum()), frame.height),
            failed=int((~passed).sum()) - len(refused),
            refused=len(refused),
            refusal=min(reasons.mode()) if refused else None,
            behind=behind,
            ahead=ahead,
            p=min(1.0, paired_p(behind, ahead) * math.comb(len(entries), 2)) if is_tested else None,
            tokens=int((frame["prompt_tokens"] + frame["completion_tokens"]).sum()),
            usd=float(frame["usd"].sum()),
            unpriced_tokens=int(frame["unpriced_tokens"].sum()),
            measures={name: mean.first_round for name, mean in means.items()},
        )

    entrants, domain = [entrant(*pair) for pair in ranked], entries[0].task.domain
    return Comparison(
        domain=domain.name,
        made=datetime.now(UTC).replace(microsecond=0),
        input=input_,
        unit=_NOUNS.get(domain.task, "item"),
        counted=counted.height,
        skipped=ended.height - counted.height,
        not_reached=items.height - ended.height,
        example=first[0] if first else None,
        stopped=stopped,
        entrants=entrants,
        winner=entrants[0].name if all(map(_is_beaten, entrants[1:])) else None,
    )


def write_page(store: Store, comparisons: Sequence[Comparison]) -> str:
    store.put(COMPARISON_PAGE, render("compare.html", comparisons=comparisons))
    return f"{store.root}/{COMPARISON_PAGE}"


def _is_beaten(entrant: Entrant) -> bool:
    return entrant.p is not None and entrant.p < _ALPHA


def _items(dataset: Dataset, domain: str) -> pl.DataFrame:
    """A comparison that has stopped may have left an entrant with no rows."""
    nothing = pl.DataFrame(schema=SCHEMAS["items"]).select(_COLUMNS)
    parts = dataset.parts(domain, "items", _COLUMNS) if domain in dataset.manifest.domains else [nothing]
    passed = pl.col("status") == "verified"
    return pl.concat(part.with_columns(ended=_HAS_ENDED, passed=passed).drop("turns") for part in parts)


def _source(dataset: Dataset, domain: str, id: str) -> Dialogue:
    [row] = dataset.rows(domain, "items", [id])
    return stored_source(row)


def _prompt(entry: EntrantSetup, example: Dialogue | None) -> EntrantPrompt:
    options = entry.task.domain.prompt.model_dump(mode="json", exclude_none=True) | entry.policy.sampling
    template = options.pop("template", None)
    if entry.task.pool:  # which has its own number
        options.pop("shots", None)
    if example is None or isinstance(prepared := entry.task.prepare(example), Skip):
        return EntrantPrompt(options, template, ())
    return EntrantPrompt(options, template, prepared.prompt().messages)
