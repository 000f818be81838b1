"""The rows under review, and what a decision on one means."""

import time
from typing import Any, get_args

import msgspec

from toqb_ray.analysis.cases import Case, draw, ids_of, load_cases
from toqb_ray.analysis.inference import Share
from toqb_ray.checks.verdict import FaultKind
from toqb_ray.errors import UsageError
from toqb_ray.ids import digest, plain_id
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.decisions import Decision, save_decision
from toqb_ray.store.manifest import GOLD
from toqb_ray.tasks.kinds import parse_domain, task_for
from toqb_ray.tasks.rows import gold_columns, stored_source
from toqb_ray.tasks.task import Skip

KINDS = [kind for kind in get_args(FaultKind) if kind != "unjudged"]

_REJECTED_A_SITTING = 1000


class Desk:
    def __init__(self, dataset: Dataset, sample: int) -> None:
        """Takes `sample` accepted rows of each domain, and the rejected ones that nobody has decided."""
        self.dataset = dataset
        self.cases: list[Case] = []
        self._decisions: dict[tuple[str, str], Decision] = {}
        for domain in dataset.manifest.domains:
            decisions = dataset.decisions(domain)
            waiting = [id for id in ids_of(dataset, domain, "unverified") if id not in decisions][:_REJECTED_A_SITTING]
            ids = dict.fromkeys([*waiting, *draw(ids_of(dataset, domain, "verified"), sample), *decisions])
            cases = [case for case in load_cases(dataset, domain, list(ids)) if case.options]
            self._decisions |= {
                (domain, case.id): one for case in cases if (one := decisions.get(case.id)) and _stands(one, case)
            }
            self.cases += cases
        # In this order, a reviewer who stops part of the way has still read a random sample.
        self.cases.sort(key=lambda case: (_sampled(case), digest(case.id)))

    def listing(self, number: int) -> dict[str, Any]:
        case = self.cases[number]
        decision = self._decisions.get((case.domain, case.id))
        return {
            "number": number,
            "domain": case.domain,
            "sampled": _sampled(case),
            "faults": [decision.fault]
            if decision and decision.fault
            else [fault["kind"] for fault in case.options[0].faults],
            "query": decision.query if decision else case.query,
            "accepted": decision.fault is None if decision else case.status == "verified",
            "decided": decision and (f"rejected: {decision.fault}" if decision.fault else "accepted"),
        }

    def error_rate(self) -> str:
        sample = [one for one in self._decisions.values() if one.audited]
        wrong = sum(one.wrong for one in sample)
        return f"{wrong} of {len(sample)}, {Share.of(wrong, len(sample))}" if sample else "none read yet"

    def decide(self, number: int, query: str, fault: str | None) -> None:
        case, query = self.cases[number], query.strip()
        if fault not in (None, *KINDS):
            raise UsageError(f"{fault!r} is no kind of fault.")
        if not (query or fault):
            raise UsageError("An empty query cannot be accepted.")
        domain = parse_domain(self.dataset.manifest.domains[case.domain].definition, "The manifest")
        prepared = task_for(domain).prepare(stored_source(case.item))
        if isinstance(prepared, Skip):
            raise UsageError(f"Today's checks find {prepared.reason}. Run again before reviewing.")
        # A model found these calls, or the judge corrected them, so the source alone would not give them again.
        calls = next((one.calls for one in case.options if one.query == query and one.calls), case.options[0].calls)
        verdict = prepared.check_against(
            query, [(one["name"], one["arguments"]) for one in msgspec.json.decode(calls)] if calls else None
        )
        gold = self._plain_gold(case) if case.item["variant"] else gold_columns(verdict)
        audited = case.options[0].query if _sampled(case) else None
        checks = [*verdict.verified_by, "review"]
        decision = Decision(
            case.id,
            case.item["digest"],
            time.time(),
            query,
            fault,
            verified_by=checks,
            audited=audited,
            **gold,
        )
        save_decision(self.dataset.store, case.domain, decision)
        self._decisions[case.domain, case.id] = decision

    def _plain_gold(self, variant: Case) -> dict[str, Any]:
        """However a variant is reworded, it keeps that."""
        name = plain_id(variant.id, variant.item["variant"])
        # Earlier decisions of this sitting may have replaced the parts that it began with.
        for row in Dataset.at(self.dataset.store.root).rows(variant.domain, "queries", [name]):
            return {column: row[column] for column in GOLD}
        raise UsageError(f"Its plain query, {name}, is no longer published, and its variants went with it.")


def _sampled(case: Case) -> bool:
    """Whether the run itself accepted it."""
    return not case.options[0].faults


def _stands(decision: Decision, case: Case) -> bool:
    return decision.digest == case.item["digest"] and decision.query == case.query
