"""An item's candidate queries: their verdicts, their ranking, and the faults that a retry should name."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.judge.ruling import NOT_RULED
from toqb_ray.checks.ranking import rank
from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.llm.request import Choice

Check = Callable[[str, bool], Verdict]
"""The rules, given a text and whether it was cut off."""


class Candidate(Struct, eq=False, gc=False):
    choice: Choice
    round: int
    """From 0. It is negative for a query that was given, or that format 1 got with another prompt."""
    slots_in_prompt: bool
    verdict: Verdict
    """The rules', until the judge has ruled."""
    ruled: bool = False
    score: float = 0.0

    @property
    def approved(self) -> bool:
        return self.ruled and self.verdict.ok


class Candidates:
    def __init__(self, check: Check, has_a_judge: bool, are_given: bool) -> None:
        """Given queries each need a ruling. Of generated ones, the first that is approved ends the search."""
        self.all: list[Candidate] = []
        self.last_new_round = 0
        """The last round that gave a text which no earlier one had."""
        self._check, self._has_a_judge, self._are_given = check, has_a_judge, are_given
        self._verdicts: dict[tuple[str, bool], Verdict] = {}

    def add(self, choice: Choice, round_: int, slots_in_prompt: bool = False) -> Candidate:
        if (text := (choice.text, choice.cut_off)) not in self._verdicts:
            self._verdicts[text] = self._check(*text)
            self.last_new_round = max(self.last_new_round, round_)
        self.all.append(candidate := Candidate(choice, round_, slots_in_prompt, self._verdicts[text]))
        return candidate

    def recheck(self, check: Check) -> None:
        """With the item's extracted calls. A candidate that has calls of its own, or a ruling, keeps its verdict."""
        self._check, self._verdicts = check, {}
        for one in self.all:
            if one.verdict.calls is None and not one.ruled:
                one.verdict = check(one.choice.text, one.choice.cut_off)

    @property
    def approved(self) -> bool:
        return any(one.approved for one in self.all)

    @property
    def passed(self) -> bool:
        """Whether there is a query to publish."""
        return self.approved if self._has_a_judge else any(one.verdict.ok and one.verdict.query for one in self.all)

    def may_pass(self, candidate: Candidate) -> bool:
        return candidate.verdict.ok or (self._has_a_judge and not (candidate.ruled or candidate.verdict.refuted))

    def ranked(self) -> list[Candidate]:
        """Scored copies, the best first. With a judge, one that it has not approved is never published."""
        settled = self.approved and not self._are_given
        copies = []
        for one in sorted(self.all, key=lambda one: (one.round, one.choice.text)):
            verdict = one.verdict if one.ruled else one.verdict.without_inferred()
            if self._has_a_judge and not (one.ruled or settled or verdict.refuted or not verdict.query):
                verdict = replace(verdict, faults=(*verdict.faults, NOT_RULED))
            copies.append(replace(one, verdict=verdict))
        order = rank([one.verdict for one in copies], [one.choice.logprob for one in copies])
        scored = (replace(copies[index], score=score) for index, score in order)
        return sorted(scored, key=lambda one: (not one.approved, not one.ruled and not settled))

    def faults_before(self, round_: int) -> tuple[Fault, ...]:
        """With a judge, only faults that are known to be real: its own, and the certain ones of the last round."""
        earlier = [one for one in self.ranked() if one.round < round_ and one.verdict.faults]
        if not self._has_a_judge:
            return earlier[0].verdict.faults if earlier else ()
        earlier.sort(key=lambda one: -one.round)
        best = next((one.verdict for one in earlier if one.verdict.refuted and one.round == round_ - 1), Verdict(""))
        ruled = (fault for one in earlier if one.ruled for fault in one.verdict.faults)
        return tuple(dict.fromkeys([*(fault for fault in best.faults if fault.certain), *ruled]))
