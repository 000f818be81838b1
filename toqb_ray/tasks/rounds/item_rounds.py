"""One item's state machine: given its answers so far, which requests does it need next?

A round generates candidates and checks them by the rules. The item's calls are then extracted if it has none, and the
judge rules if there is one. If no candidate passes, the next round's prompt names the faults.

- Stored answers and new ones both go through `take`, and the next request follows from the answers alone. So a rerun
  resumes an item where it stopped, and asks nothing for one that had ended.
- A round is owed the candidates that it asked for. Any that the endpoint left out, or that our own cap cut off, are
  asked for again in the same round, and use up no retry.
"""

from msgspec.structs import replace

from toqb_ray.checks.verdict import Fault
from toqb_ray.ids import content_mark, id_mark
from toqb_ray.llm.http.dialect import MOST_CANDIDATES
from toqb_ray.llm.parameters import deciding
from toqb_ray.llm.request import Choice, Request
from toqb_ray.llm.spend import Spend
from toqb_ray.store.journal import Answer, AnswersByKey
from toqb_ray.tasks.domain_task import PreparedSource
from toqb_ray.tasks.rounds.candidates import Candidate, Candidates
from toqb_ray.tasks.rounds.judging import ItemJudge
from toqb_ray.tasks.rounds.policy import RoundPolicy, answer_key, first_prompt, format_1_keys
from toqb_ray.tasks.rounds.requests import AuxiliaryRequests, PendingRequest
from toqb_ray.tasks.rounds.sampling import OutputCap, SamplingEstimator
from toqb_ray.tasks.task import FINAL_STAGE, NO_QUERY, NOTHING_FOUND, Item, PreparedItem, Skip

_EXTRACTION_TRIES, _EXTRACTION_TOKENS = 2, 700


class Rounds:
    def __init__(
        self, item: Item, prepared: PreparedItem, policy: RoundPolicy, estimator: SamplingEstimator, to_plant: int = 0
    ) -> None:
        """`to_plant` is how many faults to plant in the item's query, to measure the judge."""
        self.prepared = prepared
        self.spend = Spend()
        self.skip: Skip | None = None
        self._item, self._policy, self._estimator = item, policy, estimator
        self._first = first_prompt(item, prepared)
        key = answer_key(item, policy.model, self._first, prepared.source.id, deciding(policy.sampling))
        about = id_mark(item.scored_id or item.id), content_mark(item.dialogue_id, item.digest)
        self._blank = Answer("", key, policy.model, about=about)
        self._auxiliary = AuxiliaryRequests(self._blank, estimator, policy)
        self.judging = ItemJudge(self._auxiliary, to_plant, bool(item.queries)) if policy.judge else None
        self._cap = OutputCap(estimator, prepared.length, policy.cap)
        self._candidates = Candidates(prepared.check, bool(policy.judge), bool(item.queries))
        for query in item.queries:
            self._candidates.add(Choice(query), -1)
        self._extracted = False
        self._rounds = self._format_1_rounds = 0
        self._wanted = self._owed = 0
        """How many candidates the last round asked for, and how many of them it still lacks."""

    @property
    def attempts(self) -> int:
        return self._format_1_rounds + self._rounds

    def attempt_of(self, candidate: Candidate) -> int:
        return self._format_1_rounds + candidate.round + 1

    @property
    def approved(self) -> bool:
        return self._candidates.approved

    def ranked(self) -> list[Candidate]:
        return self._candidates.ranked()

    def take_stored(self, stored: AnswersByKey, of_format_1: AnswersByKey) -> None:
        answers = stored[self._blank.key]
        if of_format_1:
            own, others = format_1_keys(self._item, self.prepared, self._policy)
            answers += [answer for key in own for answer in of_format_1[key]]
            self._take_from_other_prompts([answer for key in others for answer in of_format_1[key]])
        for answer in sorted(answers, key=lambda answer: (answer.round, answer.cap, answer.id)):
            self.take(answer)

    def take(self, answer: Answer) -> None:
        self.spend += answer.spend
        if answer.judged or answer.extracted:
            self._auxiliary.take(answer)
        elif answer.choices:
            self._take_candidates(answer)

    def next_requests(self) -> list[PendingRequest]:
        """None of them depends on another's answer. There are none once the item has ended."""
        candidates = self._candidates
        if self._owed > 0 and not (self._policy.candidates == "auto" and any(map(candidates.may_pass, candidates.all))):
            return [self._generation(self._rounds - 1, self._owed)]
        if extraction := self._extract():
            return [extraction]
        if self.skip:
            return []
        if self.judging:
            assert isinstance(self.prepared, PreparedSource)  # the only kind whose runs have a judge
            if (rulings := self.judging.next_requests(self.prepared, candidates.all)) or self.judging.stuck:
                return rulings
        if candidates.passed or self._item.queries:
            return []
        if any(one.verdict.ok and not one.verdict.query for one in candidates.all):
            self.skip = Skip(NOTHING_FOUND, self.prepared.source)
            return []
        # The last two rounds had all the help that there is, and only repeated earlier texts.
        repeating = self._stage(self._rounds - 2) >= FINAL_STAGE and candidates.last_new_round < self._rounds - 2
        return [] if repeating or self._rounds > self._policy.retries else [self._generation(self._rounds)]

    def _take_from_other_prompts(self, answers: list[Answer]) -> None:
        """Format 1's candidates count as rounds before the first, so they use up no retry."""
        generated = [answer for answer in answers if answer.choices and not answer.judged]
        self.spend = sum((answer.spend for answer in answers), self.spend)
        self._format_1_rounds = max((answer.round + 1 for answer in generated), default=0)
        for answer in generated:
            for choice in answer.choices:
                self._candidates.add(choice, answer.round - self._format_1_rounds, answer.slots_in_prompt)

    def _take_candidates(self, answer: Answer) -> None:
        if answer.round >= self._rounds:
            self._rounds, self._wanted, self._owed = answer.round + 1, answer.wanted, answer.wanted
        fresh = [self._candidates.add(choice, answer.round, answer.slots_in_prompt) for choice in answer.choices]
        may_pass, cut_off = list(map(self._candidates.may_pass, fresh)), 0
        if any(may_pass):
            self._cap.record_length(answer)
        else:
            cut_off = self._cap.raise_if_too_tight(answer, fresh)
        self._owed -= len(fresh) - cut_off
        if answer.round == 0 and not cut_off:
            for passed in may_pass:
                self._estimator.saw_verdict(passed)

    def _extract(self) -> PendingRequest | None:
        """Asks for the item's calls, once a query that lacks them could pass or a reply finds nothing to ask for."""
        lacking = (one.verdict for one in self._candidates.all if one.verdict.calls is None)
        if self._extracted or all(verdict.refuted and NO_QUERY not in verdict.faults for verdict in lacking):
            return None
        prepared: PreparedItem | Skip = self.prepared
        faults: tuple[Fault, ...] = ()
        for _ in range(_EXTRACTION_TRIES):
            if (prompt := self.prepared.extraction_prompt(faults)) is None:
                break
            if isinstance(reply := self._auxiliary.reply("extracted", prompt, _EXTRACTION_TOKENS), PendingRequest):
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
            self.prepared = prepared
            self._candidates.recheck(prepared.check)
        return None

    def _stage(self, round_: int) -> int:
        # Under `auto` the first retry changes enough by asking for more candidates, unless each one costs a ruling.
        return max(0, round_ - (self._policy.candidates == "auto" and not self.judging))

    def _generation(self, round_: int, owed: int = 0) -> PendingRequest:
        policy, stage, cap = self._policy, self._stage(round_), self._cap.tokens
        prompt = self.prepared.prompt(stage, self._candidates.faults_before(round_)) if stage else self._first
        request = Request(policy.model, prompt.messages, 1, cap, policy.sampling, prompt.schema)
        wanted = self._wanted if owed else self._how_many(round_, request)
        blank = replace(self._blank, round=round_, wanted=wanted, cap=cap, slots_in_prompt=prompt.slots_in_prompt)
        return PendingRequest(replace(request, n=owed or wanted), blank)

    def _how_many(self, round_: int, request: Request) -> int:
        if self._policy.candidates != "auto":
            return self._policy.candidates
        failed = sum(one.round >= 0 for one in self._candidates.all)
        cheapest = self._estimator.candidates(request.prompt_tokens, request.cap, failed)
        return min(max(cheapest, 1 << round_), MOST_CANDIDATES)
