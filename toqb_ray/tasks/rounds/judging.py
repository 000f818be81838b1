"""Which of an item's candidates go to the judge, and how its rulings change their verdicts.

Generated candidates go one at a time, the most promising first, until one is approved. Given queries all go.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from toqb_ray.checks.judge.planting import planted
from toqb_ray.checks.judge.ruling import NO_RULING, JudgeRuling, read_ruling, second_request
from toqb_ray.checks.ranking import order_for_judge
from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.tasks.domain_task import PreparedSource
from toqb_ray.tasks.rounds.candidates import Candidate
from toqb_ray.tasks.rounds.requests import AuxiliaryRequests, PendingRequest

_RULINGS_A_ROUND = 2
"""After this many rejections, a new round that names the faults is cheaper than more rulings."""
_NO_GOLD = Fault("wrong_gold", "Neither the model nor the judge gave the query's calls.")
_NO_CALLS = 'An empty "calls" says that no tool serves this query. If the gold is right, "calls" is null.'


class ItemJudge:
    def __init__(self, requests: AuxiliaryRequests, to_plant: int, of_given_queries: bool) -> None:
        self.caught: list[bool] = []
        """Whether the judge caught each planted fault. Those are never candidates, so they reach no table."""
        self.stuck = False
        """The judge twice gave a reply that cannot be used, and more queries would not mend that."""
        self.overruled = False
        """The judge rejected a query that the rules had passed."""
        self._requests, self._to_plant, self._of_given_queries = requests, to_plant, of_given_queries
        self._first: Verdict | None = None
        self._planted: list[PendingRequest] = []

    def next_requests(self, prepared: PreparedSource, candidates: Sequence[Candidate]) -> list[PendingRequest]:
        """Applies the rulings that have come to the candidates, and returns the requests for those still needed."""
        groups = _unruled(candidates)
        if groups and not self._first:
            self._first = min((group[0] for group in groups), key=_round).verdict
        self._planted = self._plant(prepared)
        return self._planted + self._rule(prepared, candidates, groups)

    def stops_planting(self, refused: PendingRequest) -> bool:
        """Whether it was for a planted fault. Its refusal says nothing of the item, which goes on with no more."""
        if refused in self._planted:
            self._to_plant = len(self.caught)
        return refused in self._planted

    def _rule(
        self, prepared: PreparedSource, candidates: Sequence[Candidate], groups: list[list[Candidate]]
    ) -> list[PendingRequest]:
        waiting: list[tuple[Candidate, PendingRequest]] = []
        for group in groups:
            if isinstance(verdict := self._judged(prepared, group[0].verdict), PendingRequest):
                waiting.append((max(group, key=_round), verdict))
            else:
                for one in group:
                    one.verdict, one.ruled = verdict, True
        if self._of_given_queries:
            return [request for _, request in waiting]
        if self.stuck or any(one.approved for one in candidates):
            return []
        # Under an earlier prompt, the last round is the one whose query was published.
        waiting.sort(key=lambda pair: pair[0].round < -1)
        ruled = len({one.verdict.query for one in candidates if one.ruled})
        return [waiting[0][1]] if waiting and ruled < _RULINGS_A_ROUND * len(set(map(_round, candidates))) else []

    def _plant(self, prepared: PreparedSource) -> list[PendingRequest]:
        """Faults are planted in the first query to be judged, which is the same one on a rerun."""
        if len(self.caught) == self._to_plant or not (first := self._first):
            return []
        said = " ".join(turn.text for turn in prepared.source.turns)
        others = [shot.answer for shot in prepared.task.own_shots if shot.details]
        queries = planted(first, said, others, said, self._to_plant)
        rulings = [self._ruled(prepared, replace(first, query=query), with_gold=False) for query in queries]
        self.caught = [not one.ok and NO_RULING not in one.faults for one in rulings if isinstance(one, Verdict)]
        return [one for one in rulings if isinstance(one, PendingRequest)]

    def _judged(self, prepared: PreparedSource, verdict: Verdict) -> Verdict | PendingRequest:
        """A candidate's verdict. A generated query needs gold to pass, and a given one does not."""
        if isinstance(ruled := self._ruled(prepared, verdict, with_gold=True), PendingRequest):
            return ruled
        if self._of_given_queries:
            return replace(ruled, faults=(), calls=None) if _has_wrong_gold(ruled) else ruled
        self.stuck |= _is_unusable(ruled)
        self.overruled |= verdict.ok and not ruled.ok
        lacks_gold = ruled.ok and ruled.calls is None and prepared.extraction_prompt()
        return replace(ruled, faults=(_NO_GOLD,)) if lacks_gold else ruled

    def _ruled(self, prepared: PreparedSource, verdict: Verdict, with_gold: bool) -> Verdict | PendingRequest:
        """The verdict after the judge's ruling. A reply that cannot be used is asked for once more."""
        prompt = prepared.ruling_prompt(verdict)
        expected = (
            96 if prepared.gold_is_given else 160 + 20 * (12 if verdict.calls is None else len(verdict.arguments))
        )
        case, ruled = prompt.messages[-1].content, verdict
        for is_first in (True, False):
            if isinstance(reply := self._requests.reply("judged", prompt, expected), PendingRequest):
                return reply
            ruling = None if reply.cut_off else read_ruling(reply.text, case)
            ruled = _with_ruling(prepared, verdict, ruling if with_gold or not ruling else JudgeRuling(ruling.fault))
            emptied = ruled.ok and ruled.calls == () and verdict.calls
            if not (_is_unusable(ruled) or (emptied and is_first)):
                break
            problem = _NO_CALLS if emptied else " ".join(fault.detail for fault in ruled.faults)
            prompt = replace(prompt, messages=(*prompt.messages, *second_request(reply.text, problem)))
        return ruled


def _unruled(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """In groups that one ruling settles, the most promising first."""
    alike: dict[tuple[str, object], list[Candidate]] = {}
    for one in (one for one in candidates if one.verdict.query and not (one.ruled or one.verdict.refuted)):
        alike.setdefault((one.verdict.query, one.verdict.calls), []).append(one)
    groups = list(alike.values())
    order = order_for_judge([group[0].verdict for group in groups], [group[0].choice.logprob for group in groups])
    return [groups[at] for at in order]


def _with_ruling(prepared: PreparedSource, verdict: Verdict, ruling: JudgeRuling | None) -> Verdict:
    if ruling is None or ruling.fault:
        return replace(verdict, faults=(ruling.fault if ruling and ruling.fault else NO_RULING,))
    checks = (*verdict.verified_by, "judge")
    verdict = replace(verdict, faults=(), verified_by=checks, approval=ruling.reason, overruled=verdict.faults)
    # With no tools that could fail to serve, an empty list can only mean no corrections.
    if ruling.calls or (ruling.calls is not None and prepared.tools and prepared.call_names is None):
        return prepared.with_gold(verdict, ruling.calls or ())
    return verdict


def _has_wrong_gold(verdict: Verdict) -> bool:
    return any(fault.kind == "wrong_gold" for fault in verdict.faults)


def _is_unusable(ruled: Verdict) -> bool:
    return NO_RULING in ruled.faults or _has_wrong_gold(ruled)


def _round(candidate: Candidate) -> int:
    return candidate.round
