"""Self-contained descriptions of single sentences, after Hayashibe (2022)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from toqb_ray.checks.requests.request import UserRequest
from toqb_ray.checks.utterances.checklist import NOTHING, SentenceChecklist
from toqb_ray.checks.utterances.english import EnglishReader
from toqb_ray.checks.utterances.gold import gold, sentence_request
from toqb_ray.checks.utterances.japanese import JapaneseReader
from toqb_ray.checks.verdict import Argument, Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.language import japanese
from toqb_ray.language.rouge import rouge
from toqb_ray.language.script import is_japanese
from toqb_ray.llm.request import estimate_tokens
from toqb_ray.retrieval.shots import Shot, nearest_shots
from toqb_ray.tasks.domain_task import DomainTask, PreparedSource, item_id
from toqb_ray.tasks.task import Prompt, Skip
from toqb_ray.tasks.utterances import prompts
from toqb_ray.tasks.utterances.domain import UtteranceDomain
from toqb_ray.tasks.utterances.sources import cut

_CRITERIA = """\
The source is the last line of a dialogue, one sentence of the user's. The lines before it are only its context. Its \
query says what the user means by that sentence, so that it can be understood without the dialogue. It may state a \
fact or a wish, and need not ask for anything. It is faithful when all of these hold:
1. It states all that the sentence asks, answers or tells, with its numbers and negations. A question stays something \
that the user wants to know. Small talk, and whatever only the context says, may be left out.
2. It adds nothing but what the sentence leaves out or refers to. That it takes from the context, whoever said it.
3. It is in the user's own voice and the sentence's language. It keeps no bare yes or no, and no word such as "it" or \
"there" that points outside it: that is the only fault of the kind `not_one_shot`."""
_GUIDED_SHOTS = 4
_ALONE = "stands alone"


class UtteranceTask(DomainTask[UtteranceDomain]):
    def sources(self, record: Dialogue) -> Iterator[tuple[str, Dialogue]]:
        for place, source in () if record.is_meaning else cut(record, self.domain.context):
            if _in_japanese(source.turns):
                japanese.require()  # while the input is read, which is before any spending
            yield f"{item_id(record)}.{place}", source

    def prepare(self, source: Dialogue) -> "PreparedSentence | Skip":
        checklist = self._checklist(source.turns)
        if reason := checklist.nothing_to_describe:
            return Skip(f"nothing to describe: {reason}", source)
        if self.pool:
            shots: Sequence[Shot] = self.pool.choose(source)
        elif self.guided:  # a small model repeats the form of the last examples
            shots = nearest_shots(self._shapes, _shape(checklist), _GUIDED_SHOTS, decisive=_ALONE)
        else:
            shots = self.own_shots[: self.domain.prompt.shots]
        checklist.examples = [shot.answer for shot in shots]
        return PreparedSentence(self, source, checklist, shots, sentence_request(source, self.rules, self.domain.name))

    @cached_property
    def _english(self) -> EnglishReader:
        return EnglishReader(self.domain)

    @cached_property
    def _japanese(self) -> JapaneseReader:
        return JapaneseReader(self.domain)

    def _checklist(self, turns: Sequence[Turn]) -> SentenceChecklist:
        return SentenceChecklist(turns, self._japanese if _in_japanese(turns) else self._english)

    @cached_property
    def _shapes(self) -> list[tuple[set[str], Shot]]:
        return [(_shape(self._checklist(shot.turns)), shot) for shot in self.own_shots if shot.answer != NOTHING]


@dataclass(slots=True)
class PreparedSentence(PreparedSource):
    criteria = _CRITERIA
    task: UtteranceTask
    source: Dialogue
    checklist: SentenceChecklist
    shots: Sequence[Shot]
    request: UserRequest | None

    @property
    def arguments(self) -> Sequence[Argument]:
        return self.request.arguments if self.request else ()

    @property
    def call_names(self) -> Sequence[str] | None:
        return self.request.calls if self.request else None

    @property
    def length(self) -> int:
        return 24 + min(estimate_tokens(self.source.turns[-1].text), 400)

    def prompt(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Prompt:
        if self.task.guided:
            # A small model copies from any context that it is shown.
            turns = self.source.turns[-1:] if self.checklist.stands_alone else self.source.turns
            return prompts.guided_prompt(self.shots, turns, stage)
        return prompts.prompt(self.shots, self.source.turns, stage, faults)

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        verdict, source = self.checklist.check(text, cut_off), self.source
        calls = gold(self.request, source, verdict.query, self.task.rules) if self.request and verdict.query else None
        return replace(
            verdict, calls=calls, measures=rouge(verdict.query, source.references) if source.references else {}
        )


def _in_japanese(turns: Sequence[Turn]) -> bool:
    return is_japanese(turns[-1].text) or is_japanese(" ".join(turn.text for turn in turns))


def _shape(checklist: SentenceChecklist) -> set[str]:
    said = checklist.said
    signs = {
        _ALONE: checklist.stands_alone,
        f"reply {said.reply}": said.reply,
        "bare": said.small_talk,
        "question": said.enquires,
        "pointer": said.pointers,
        "negation": said.denied,
        "indifference": said.indifferent,
        "figure": said.figures,
        "no thing": not said.things,
    }
    return {name for name, present in signs.items() if present}
