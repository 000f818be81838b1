"""One item's way to a verdict: given the answers so far, what is there still to buy?

Stored answers and fresh ones come in by the same door, and the next request follows from the answers alone.
So a rerun takes up an item where it was left, and asks nothing for one that had ended.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.judge.ruling import NOT_RULED
from toqb_ray.checks.ranking import rank
from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.ids import content_mark, digest, id_mark
from toqb_ray.llm.http.dialect import MOST_CANDIDATES
from toqb_ray.llm.parameters import deciding
from toqb_ray.llm.request import Choice, Request, estimate_tokens
from toqb_ray.llm.spend import Spend
from toqb_ray.store.journal import Answer, AnswersByKey
from toqb_ray.tasks.domain_task import PreparedSource
from toqb_ray.tasks.rounds.judging import Candidate, ItemJudge
from toqb_ray.tasks.rounds.requests import CAP_FOR_REASONING, LARGEST_CAP, RUNAWAY, AuxiliaryRequests, PendingRequest
from toqb_ray.tasks.rounds.sampling import SamplingEstimator
from toqb_ray.tasks.task import FINAL_STAGE, NO_QUERY, NOTHING_FOUND, Item, PreparedItem, Prompt, Skip

_EXTRACTIONS = 2
_ROOM_FOR_CALLS = 700


class RoundPolicy(Struct, frozen=True):
    model: str
    sampling: dict[str, Any] = {}
    candidates: int | Literal["auto"] = "auto"
    retries: int = 10
    cap: int | None = None
    judge: str | None = None
    """The judge's model, if there is one."""
    judge_parameters: dict[str, Any] = {}
    planted: frozenset[int] = frozenset()
    """The positions of the items in whose query a fault is planted for the judge."""


class Rounds:
    def __init__(
        self, item: Item, prepared: PreparedItem, policy: RoundPolicy, estimator: SamplingEstimator, to_plant: int = 0
    ) -> None:
        self.prepared = prepared
        self.spend = Spend()
        self.skip: Skip | None = None
        self._item, self._policy, self._estimator = item, policy, estimator
        self._first = Prompt(()) if item.queries else prepared.prompt()
        self.key = self._key_of(self._first, prepared.source.id, deciding(policy.sampling))
        about = id_mark(item.id), content_mark(item.dialogue_id, item.digest)
        self._blank = Answer("", self.key, policy.model, about=about)
        self._consultations = AuxiliaryRequests(self._blank, estimator, policy.sampling, policy.judge_parameters)
        self.judging: ItemJudge | None = None
        if policy.judge:
            self.judging = ItemJudge(policy.judge, self._consultations, to_plant, bool(item.queries))
        self._length = prepared.length
        self._verdicts: dict[tuple[str, bool], Verdict] = {}
        self._extracted = False
        self._rounds = self._former_rounds = self._wanted = self._owed = self._least_cap = self._last_news = 0
        self._candidates = [self._candidate(Choice(query), -1) for query in item.queries]

    @property
    def attempts(self) -> int:
        return self._former_rounds + self._rounds

    def attempt_of(self, candidate: Candidate) -> int:
        return self._former_rounds + candidate.round + 1

    @property
    def approved(self) -> bool:
        return any(one.approved for one in self._candidates)

    def format_1_keys(self) -> tuple[list[str], list[str]]:
        """Under which that format may have answers: to this item's own prompt, and to those that it used instead."""
        item = self._item
        names = list(dict.fromkeys(filter(None, [self.prepared.source.id, item.dialogue_id, item.place])))
        former = [] if item.queries else self.prepared.format_1_prompts()
        ways = list(product(names, [self._policy.sampling, deciding(self._policy.sampling)]))

        def keys(wordings: Sequence[Prompt]) -> list[str]:
            return list(dict.fromkeys(self._key_of(wording, *way) for wording in wordings for way in ways))

        return keys([self._first]), keys(former)

    def take_stored(self, stored: AnswersByKey, of_format_1: AnswersByKey) -> None:
        answers, former = stored[self.key], []
        if of_format_1:
            own, former = ([answer for key in keys for answer in of_format_1[key]] for keys in self.format_1_keys())
            answers += own
        self._former_rounds = max(
            (answer.round + 1 for answer in former if answer.choices and not answer.judged), default=0
        )
        for answer in former:
            self.spend += answer.spend
            round_ = answer.round - self._former_rounds
            self._candidates += [
                self._candidate(one, round_, answer.slots_in_prompt) for one in answer.choices if not answer.judged
            ]
        for answer in sorted(answers, key=lambda answer: (answer.round, answer.cap, answer.id)):
            self.take(answer)

    def take(self, answer: Answer) -> None:
        self.spend += answer.spend
        if answer.judged or answer.extracted:
            self._consultations.take(answer)
        elif answer.choices:
            if answer.round >= self._rounds:
                self._rounds, self._wanted, self._owed = answer.round + 1, answer.wanted, answer.wanted
            fresh = [self._candidate(choice, answer.round, answer.slots_in_prompt) for choice in answer.choices]
            self._candidates += fresh
            self._owed -= len(fresh) - self._learn(answer, fresh)

    def next_requests(self) -> list[PendingRequest]:
        """What it needs next, none of which depends on another's answer. Nothing once it has ended."""
        if self._owed > 0 and not (self._policy.candidates == "auto" and any(map(self._may_pass, self._candidates))):
            return [self._ask(self._rounds - 1, self._owed)]
        if ask := self._extract():
            return [ask]
        if self.skip:
            return []
        if self.judging:
            assert isinstance(self.prepared, PreparedSource)  # the only kind whose runs have a judge
            if (asks := self.judging.next_requests(self.prepared, self._candidates)) or self.judging.stuck:
                return asks
            passed = self.approved
        else:
            passed = any(one.verdict.ok and one.verdict.query for one in self._candidates)
        if not (passed or self._item.queries) and any(
            one.verdict.ok and not one.verdict.query for one in self._candidates
        ):
            self.skip = Skip(NOTHING_FOUND, self.prepared.source)
            return []
        repeating = self._stage(self._rounds - 2) >= FINAL_STAGE and self._last_news < self._rounds - 2
        if passed or repeating or self._rounds > self._policy.retries or self._item.queries:
            return []
        return [self._ask(self._rounds)]

    def ranked(self) -> list[Candidate]:
        """As they stand for publishing: with a judge, none passes that it has not approved."""
        settled = self.approved and not self._item.queries
        candidates = []
        for one in sorted(self._candidates, key=lambda one: (one.round, one.choice.text)):
            verdict = one.verdict if one.ruled else one.verdict.without_inferred()
            if self.judging and not (one.ruled or settled or verdict.refuted or not verdict.query):
                verdict = replace(verdict, faults=(*verdict.faults, NOT_RULED))
            candidates.append(replace(one, verdict=verdict))
        for index, score in (
            order := rank([one.verdict for one in candidates], [one.choice.logprob for one in candidates])
        ):
            candidates[index].score = score
        return sorted(
            (candidates[index] for index, _ in order), key=lambda one: (not one.approved, not one.ruled and not settled)
        )

    def _key_of(self, first: Prompt, dialogue_id: str, sampling: dict[str, Any]) -> str:
        if self._item.queries:
            return digest(self._item.digest, dialogue_id)
        # The number of candidates and the cap are left out: they change what is paid, not what is asked.
        return digest(self._policy.model, first.messages, sampling, dialogue_id)

    def _may_pass(self, candidate: Candidate) -> bool:
        return candidate.verdict.ok or bool(self.judging and not (candidate.ruled or candidate.verdict.refuted))

    def _candidate(self, choice: Choice, round_: int, slots_in_prompt: bool = False) -> Candidate:
        verdict = self._verdicts.get((choice.text, choice.cut_off))
        if verdict is None:
            verdict = self._verdicts[choice.text, choice.cut_off] = self.prepared.check(choice.text, choice.cut_off)
            self._last_news = max(self._last_news, round_)
        return Candidate(choice, round_, slots_in_prompt, verdict)

    def _extract(self) -> PendingRequest | None:
        """A request of its own, once a query without its calls could pass, or a reply finds nothing to ask for."""
        lacking = (one.verdict for one in self._candidates if one.verdict.calls is None)
        if self._extracted or all(verdict.refuted and NO_QUERY not in verdict.faults for verdict in lacking):
            return None
        prepared: PreparedItem | Skip = self.prepared
        faults: tuple[Fault, ...] = ()
        for _ in range(_EXTRACTIONS):
            if (wording := self.prepared.extraction_prompt(faults)) is None:
                break
            reply = self._consultations.reply(self._policy.model, wording, _ROOM_FOR_CALLS, of_judge=False)
            if isinstance(reply, PendingRequest):
                return reply
            better, found = self.prepared.with_extraction(reply.text)
            if better is not self.prepared and (self.judging or not found):  # only a judge can mend faulty calls
                prepared = better
            if not (faults := tuple(found)):
                break
        self._extracted = True
        if isinstance(prepared, Skip):
            self.skip = None if self._item.queries else prepared
        elif prepared is not self.prepared:
            self.prepared, self._verdicts = prepared, {}
            for one in (one for one in self._candidates if one.verdict.calls is None and not one.ruled):
                one.verdict = prepared.check(one.choice.text, one.choice.cut_off)
        return None

    def _learn(self, answer: Answer, fresh: list[Candidate]) -> int:
        """Note lengths and verdicts. Returns how many candidates are owed again because our cap was too tight."""
        sizes = [estimate_tokens(candidate.choice.text) for candidate in fresh]
        longest = min(answer.completion_tokens * max(sizes) / sum(sizes), answer.cap)
        if any(map(self._may_pass, fresh)):
            self._estimator.saw_length(self._length, longest)
        elif starved := [candidate for candidate in fresh if self._starved(candidate, answer)]:
            thinking = any(not candidate.verdict.query for candidate in starved)
            self._least_cap = min(max(2 * answer.cap, CAP_FOR_REASONING * thinking), LARGEST_CAP)
            self._estimator.saw_length(self._length, (answer.cap + self._least_cap) / 2)
            return len(starved)
        if answer.round == 0:
            for candidate in fresh:
                self._estimator.saw_verdict(self._may_pass(candidate))
        return 0

    def _starved(self, candidate: Candidate, answer: Answer) -> bool:
        can_raise = answer.cap < (self._policy.cap or LARGEST_CAP)
        filled = candidate.choice.cut_off and answer.completion_tokens >= answer.cap * 0.7
        return can_raise and filled and estimate_tokens(candidate.verdict.query) < RUNAWAY * self._length

    def _stage(self, round_: int) -> int:
        # Under `auto` the first retry changes enough by asking for more candidates, unless each one costs a ruling.
        return max(0, round_ - (self._policy.candidates == "auto" and not self.judging))

    def _ask(self, round_: int, owed: int = 0) -> PendingRequest:
        policy, stage = self._policy, self._stage(round_)
        wording = self.prepared.prompt(stage, self._faults_before(round_)) if stage else self._first
        cap = policy.cap or min(max(self._estimator.cap(self._length), self._least_cap), LARGEST_CAP)
        request = Request(policy.model, wording.messages, 1, cap, policy.sampling, wording.schema)
        wanted = self._wanted if owed else self._how_many(round_, request)
        blank_answer = replace(
            self._blank, round=round_, wanted=wanted, cap=cap, slots_in_prompt=wording.slots_in_prompt
        )
        return PendingRequest(replace(request, n=owed or wanted), blank_answer)

    def _how_many(self, round_: int, request: Request) -> int:
        if self._policy.candidates != "auto":
            return self._policy.candidates
        own = sum(one.round >= 0 for one in self._candidates)
        return min(
            max(self._estimator.candidates(request.prompt_tokens, request.cap, own), 1 << round_), MOST_CANDIDATES
        )

    def _faults_before(self, round_: int) -> tuple[Fault, ...]:
        """With a judge, only faults that are known to be real: its own, and the certain ones of the last round."""
        earlier = [one for one in self.ranked() if one.round < round_ and one.verdict.faults]
        if not self.judging:
            return earlier[0].verdict.faults if earlier else ()
        earlier.sort(key=lambda one: -one.round)
        best = next((one.verdict for one in earlier if one.verdict.refuted and one.round == round_ - 1), Verdict(""))
        ruled = (fault for one in earlier if one.ruled for fault in one.verdict.faults)
        return tuple(dict.fromkeys([*(fault for fault in best.faults if fault.certain), *ruled]))
