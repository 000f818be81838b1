"""One item's way to a verdict: given the answers so far, what is there still to buy?

Stored answers and fresh ones come in by the same door, and the next request follows from the answers alone.
So a rerun takes up an item where it was left, and asks nothing for one that had ended.
"""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.checks.ranking import rank
from toqb_ray.checks.verdict import Fault, Verdict
from toqb_ray.ids import digest
from toqb_ray.llm.dialect import MOST_CANDIDATES
from toqb_ray.llm.request import Choice, Request, estimate_tokens
from toqb_ray.llm.spend import Spend
from toqb_ray.store.journal import Answer
from toqb_ray.tasks.experience import Experience
from toqb_ray.tasks.judge import NO_RULING, judge_messages, read_ruling
from toqb_ray.tasks.task import FINAL_STAGE, Brief

_LARGEST_CAP = 16384
_CAP_FOR_REASONING = 2048
_RUNAWAY = 4
"""An answer this many times the expected length is a loop, and more room would only feed it."""
_JUDGE_CAPS = (96, _CAP_FOR_REASONING, _LARGEST_CAP)


class Policy(Struct, frozen=True):
    model: str
    sampling: dict[str, Any] = {}
    candidates: int | Literal["auto"] = "auto"
    retries: int = 10
    cap: int | None = None
    judge: str | None = None
    """The judge's model, if there is one."""


class Ask(Struct, frozen=True, gc=False):
    request: Request
    filing: Answer
    """What the journal will say of the answer, but for its content."""


class Candidate(Struct, gc=False):
    verdict: Verdict
    choice: Choice
    round: int
    slots_in_prompt: bool
    score: float = 0.0


class Rounds:
    def __init__(self, brief: Brief, policy: Policy, experience: Experience, dialogue_id: str) -> None:
        self.brief = brief
        self.spend = Spend()
        self.attempts = 0
        self._policy = policy
        self._experience = experience
        self._first = brief.wording()
        # The number of candidates and the cap are left out: they change what is paid, not what is asked.
        self.key = digest(policy.model, self._first.messages, policy.sampling, dialogue_id)
        self._length = brief.length
        self._candidates: list[Candidate] = []
        self._verdicts: dict[tuple[str, bool], Verdict] = {}
        self._rulings: dict[str, list[Choice]] = {}
        self._wanted = self._owed = 0
        self._least_cap = 0
        self._last_news = 0

    def take_stored(self, answers: list[Answer]) -> None:
        for answer in sorted(answers, key=lambda answer: (answer.round, answer.cap, answer.id)):
            self.take(answer)

    def take(self, answer: Answer) -> None:
        self.spend += answer.spend
        if answer.judged:
            self._rulings.setdefault(answer.judged, []).extend(answer.choices[:1])
        elif answer.choices:
            if answer.round >= self.attempts:
                self.attempts, self._wanted, self._owed = answer.round + 1, answer.wanted, answer.wanted
            fresh = [self._candidate(choice, answer) for choice in answer.choices]
            self._candidates += fresh
            self._owed -= len(fresh) - self._learn(answer, fresh)

    def next(self) -> Ask | None:
        passed = any(candidate.verdict.ok for candidate in self._candidates)
        if self._owed > 0 and not (passed and self._policy.candidates == "auto"):
            return self._ask(self.attempts - 1, self._owed)
        if passed and self._policy.judge:
            ruling_wanted, ended = self._hear_judge(self._policy.judge)
            if ruling_wanted or ended:
                return ruling_wanted
            passed = False
        repeating = self._stage(self.attempts - 2) >= FINAL_STAGE and self._last_news < self.attempts - 2
        if passed or repeating or self.attempts > self._policy.retries:
            return None
        return self._ask(self.attempts)

    def ranked(self) -> list[Candidate]:
        candidates = sorted(self._candidates, key=lambda one: (one.round, one.choice.text))
        order = rank([one.verdict for one in candidates], [one.choice.logprob for one in candidates])
        for index, score in order:
            candidates[index].score = score
        return [candidates[index] for index, _ in order]

    @property
    def verified_by(self) -> tuple[str, ...]:
        return (*self.brief.verified_by, "judge") if self._policy.judge else self.brief.verified_by

    def _candidate(self, choice: Choice, answer: Answer) -> Candidate:
        verdict = self._verdicts.get((choice.text, choice.cut_off))
        if verdict is None:
            verdict = self._verdicts[choice.text, choice.cut_off] = self.brief.check(choice.text, choice.cut_off)
            self._last_news = answer.round
        return Candidate(verdict, choice, answer.round, answer.slots_in_prompt)

    def _learn(self, answer: Answer, fresh: list[Candidate]) -> int:
        """Note lengths and verdicts. Returns how many candidates are owed again because our cap was too tight."""
        sizes = [estimate_tokens(candidate.choice.text) for candidate in fresh]
        longest = min(answer.completion_tokens * max(sizes) / sum(sizes), answer.cap)
        if any(candidate.verdict.ok for candidate in fresh):
            self._experience.saw_length(self._length, longest)
        elif starved := [candidate for candidate in fresh if self._starved(candidate, answer)]:
            thinking = any(not candidate.verdict.query for candidate in starved)
            self._least_cap = min(max(2 * answer.cap, _CAP_FOR_REASONING * thinking), _LARGEST_CAP)
            self._experience.saw_length(self._length, (answer.cap + self._least_cap) / 2)
            return len(starved)
        if answer.round == 0:
            for candidate in fresh:
                self._experience.saw_verdict(candidate.verdict.ok)
        return 0

    def _starved(self, candidate: Candidate, answer: Answer) -> bool:
        can_raise = answer.cap < (self._policy.cap or _LARGEST_CAP)
        filled = candidate.choice.cut_off and answer.completion_tokens >= answer.cap * 0.7
        return can_raise and filled and estimate_tokens(candidate.verdict.query) < _RUNAWAY * self._length

    def _stage(self, round_: int) -> int:
        # Under `auto` the first retry changes enough by asking for more candidates.
        return max(0, round_ - (self._policy.candidates == "auto"))

    def _ask(self, round_: int, owed: int = 0) -> Ask:
        policy, stage = self._policy, self._stage(round_)
        wording = self.brief.wording(stage, self._faults_before(round_)) if stage else self._first
        cap = policy.cap or min(max(self._experience.cap(self._length), self._least_cap), _LARGEST_CAP)
        request = Request(policy.model, wording.messages, 1, cap, policy.sampling)
        wanted = self._wanted if owed else self._how_many(round_, request)
        filing = Answer(
            "",
            self.key,
            policy.model,
            round=round_,
            wanted=wanted,
            cap=cap,
            slots_in_prompt=wording.slots_in_prompt,
        )
        return Ask(replace(request, n=owed or wanted), filing)

    def _how_many(self, round_: int, request: Request) -> int:
        if self._policy.candidates != "auto":
            return self._policy.candidates
        cheapest = self._experience.candidates(request.prompt_tokens, request.cap, len(self._candidates))
        return min(max(cheapest, 1 << round_), MOST_CANDIDATES)

    def _faults_before(self, round_: int) -> tuple[Fault, ...]:
        best = next((one for one in self.ranked() if one.round < round_ and one.verdict.faults), None)
        return best.verdict.faults if best else ()

    def _hear_judge(self, model: str) -> tuple[Ask | None, bool]:
        """Go down the passing candidates until the judge approves one, has yet to be asked, or makes no sense.

        Returns what to ask it, and whether more rounds would be pointless.
        """
        while (best := self.ranked()[0]).verdict.ok:
            if not best.verdict.query:
                return None, True
            messages = judge_messages(self.brief, best.verdict.query)
            case = digest(model, messages)
            replies = self._rulings.get(case, [])
            faults = next((ruling for ruling in map(read_ruling, replies) if ruling is not None), None)
            if faults is None and len(replies) < len(_JUDGE_CAPS) and all(reply.cut_off for reply in replies):
                cap = _JUDGE_CAPS[len(replies)]
                request = Request(model, messages, 1, cap, {"temperature": 0})
                return Ask(request, Answer("", self.key, model, cap=cap, judged=case)), True
            if faults == ():
                return None, True
            for one in self._candidates:
                if one.verdict.query == best.verdict.query or (faults is None and one.verdict.ok):
                    one.verdict = replace(one.verdict, faults=faults or (NO_RULING,))
            if faults is None:
                return None, True
        return None, False
