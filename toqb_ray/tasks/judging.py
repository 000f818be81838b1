"""One item before the judge: which of its candidates are ruled on, and what the rulings make of them."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.judge.planting import planted
from toqb_ray.checks.judge.ruling import NO_RULING, Ruling, read_ruling
from toqb_ray.checks.ranking import order_for_judge
from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.llm.request import Choice
from toqb_ray.tasks.consulting import Ask, Consultations
from toqb_ray.tasks.domain_task import PreparedSource

_RULINGS_A_ROUND = 2
"""After so many, a new round that knows the faults is the better buy."""
_NO_GOLD = Fault("wrong_gold", "Neither the model nor the judge gave the query's calls.")


class Candidate(Struct, eq=False, gc=False):
    choice: Choice
    round: int
    """Below 0 for one that came before the item's own rounds."""
    slots_in_prompt: bool
    verdict: Verdict
    """The rules', until the judge has ruled."""
    ruled: bool = False
    score: float = 0.0

    @property
    def approved(self) -> bool:
        return self.ruled and self.verdict.ok


class Judging:
    def __init__(self, model: str, consultations: Consultations, to_plant: int, of_given_queries: bool) -> None:
        self.caught: list[bool] = []
        """For each planted fault. Those are never candidates, so they reach no table."""
        self.unreadable = False
        self._model, self._consultations = model, consultations
        self._to_plant, self._of_given_queries = to_plant, of_given_queries

    def next(self, prepared: PreparedSource, candidates: Sequence[Candidate]) -> Ask | None:
        """Lays every ruling that there is on the candidates. None once one is approved, or none is worth a ruling."""
        alike: dict[tuple[str, object], list[Candidate]] = {}
        for one in (one for one in candidates if not (one.ruled or one.verdict.refuted)):
            alike.setdefault((one.verdict.query, one.verdict.calls), []).append(one)
        groups = list(alike.values())
        order = order_for_judge([group[0].verdict for group in groups], [group[0].choice.logprob for group in groups])
        waiting: list[tuple[Candidate, Ask]] = []
        for group in (groups[at] for at in order):
            if not (verdict := group[0].verdict).query and verdict.ok:
                group[0].ruled = not waiting  # the model found nothing to ask for, and no better candidate is left
            elif ask := self._plant(prepared, groups, order):
                return ask
            elif isinstance(ruling := self._ruling(prepared, verdict), Ask):
                waiting.append((group[0], ruling))
            else:
                verdict = self._after(prepared, verdict, ruling)
                for one in group:
                    one.verdict, one.ruled = verdict, True
        if self._of_given_queries:
            return next((ask for _, ask in waiting), None)
        if self.unreadable or any(one.approved for one in candidates):
            return None
        ruled = Counter(
            max(round_, -1) for round_, _ in {(one.round, one.verdict.query) for one in candidates if one.ruled}
        )
        return next((ask for one, ask in waiting if ruled[max(one.round, -1)] < _RULINGS_A_ROUND), None)

    def _plant(self, prepared: PreparedSource, groups: list[list[Candidate]], order: list[int]) -> Ask | None:
        """In the first query to be judged, which is the same one on a rerun."""
        if len(self.caught) == self._to_plant:
            return None
        first = min((groups[at][0] for at in order if groups[at][0].verdict.query), key=lambda one: one.round).verdict
        said = " ".join(turn.text for turn in prepared.source.turns)
        others = [shot.answer for shot in prepared.task.own_shots if shot.details]
        for query in planted(first, said, others, said, self._to_plant)[len(self.caught) :]:
            if isinstance(ruling := self._ruling(prepared, replace(first, query=query)), Ask):
                return ruling
            self.caught.append(ruling is not None and ruling.fault is not None)
        return None

    def _ruling(self, prepared: PreparedSource, verdict: Verdict) -> Ruling | Ask | None:
        wording = prepared.ruling_wording(verdict)
        room = 96 if prepared.gold_is_given else 160 + 20 * (12 if verdict.calls is None else len(verdict.arguments))
        reply = self._consultations.reply(self._model, wording, room, of_judge=True)
        if isinstance(reply, Ask):
            return reply
        return None if reply.cut_off else read_ruling(reply.text, wording.messages[-1].content)

    def _after(self, prepared: PreparedSource, verdict: Verdict, ruling: Ruling | None) -> Verdict:
        if ruling is None or ruling.fault:
            self.unreadable |= ruling is None
            return replace(verdict, faults=(ruling.fault if ruling and ruling.fault else NO_RULING,))
        verdict = replace(verdict, faults=(), verified_by=(*verdict.verified_by, "judge"))
        if ruling.calls is not None:
            verdict = prepared.with_gold(verdict, ruling.calls)
        if self._of_given_queries:  # they are faithful or not whatever becomes of their gold
            return verdict if verdict.ok else replace(verdict, faults=(), calls=None)
        return (
            replace(verdict, faults=(_NO_GOLD,)) if verdict.calls is None and prepared.extraction_wording() else verdict
        )
