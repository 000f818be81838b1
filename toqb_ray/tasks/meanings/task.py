"""One text for each meaning."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from toqb_ray.checks.meanings.checklist import MeaningChecklist
from toqb_ray.checks.meanings.compiled import CompiledMeaningRules
from toqb_ray.checks.verdict import Argument, Fault, Verdict
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.meanings import Meaning, parse_meaning
from toqb_ray.ids import digest
from toqb_ray.llm.request import estimate_tokens
from toqb_ray.retrieval.shots import Shot, nearest_shots
from toqb_ray.tasks.domain_task import DomainTask, PreparedSource
from toqb_ray.tasks.meanings import prompts
from toqb_ray.tasks.meanings.domain import MeaningDomain
from toqb_ray.tasks.meanings.sampler import draws
from toqb_ray.tasks.prompts import fault_advice
from toqb_ray.tasks.task import Prompt, Skip

_GUIDED_SHOTS = 3
_FURTHEST_SOUGHT = 200_000
_CRITERIA = """\
The source is a meaning: an act with its attributes, or a set of facts as (subject | relation | \
object). Its query puts that meaning into words. It is faithful when all of these hold:
1. It states every attribute or fact, in any wording, each in its right role and with its yes or no. An attribute \
with no value is asked about.
2. It adds no specific fact, name, figure or request.
3. {}"""
_VOICES = {
    "request": "It asks an assistant for what the act names, in the user's own voice, and could open a conversation.",
    "remark": "It does what the act names, and with no act it states the facts. It is a remark in a conversation, so "
    "it need not ask for anything or open one, and it may speak to the listener: `not_a_request` and `not_one_shot` "
    "do not apply.",
}


class MeaningTask(DomainTask[MeaningDomain]):
    @cached_property
    def rules(self) -> CompiledMeaningRules:
        return CompiledMeaningRules(self.domain, self.domain.intents, self.domain.known_values())

    @property
    def wanted(self) -> str:
        return "meanings, from a table with an `mr` or a `triples` column"

    def sources(self, record: Dialogue) -> Iterable[tuple[str, Dialogue]]:
        return super().sources(record) if record.is_meaning else ()

    def own_records(self, limit: int | None) -> Iterator[Dialogue] | None:
        if self.domain.count is None:
            return None
        return map(Meaning.record, islice(draws(self.domain), self.domain.count if limit is None else limit))

    def own_records_named(self, ids: Collection[str]) -> Iterator[Dialogue]:
        """However large a `--limit` drew them. An id says nothing of its place, so the search has an end."""
        sought = {name for name in ids if re.fullmatch(r".+-[0-9a-f]{12}", name) and name[:-13] in self.domain.intents}
        for meaning in islice(draws(self.domain), max(_FURTHEST_SOUGHT, self.domain.count or 0)):
            if not sought:
                return
            if meaning.id in sought:
                sought.remove(meaning.id)
                yield meaning.record()

    def prepare(self, source: Dialogue) -> "PreparedMeaning | Skip":
        meaning = parse_meaning(source.turns[0].text)
        if self.domain.voice == "request" and meaning.act not in self.domain.intents:
            return Skip(f"no intent of this domain: {meaning.act or 'it names none'}", source)
        if self.pool:
            shots = self.pool.choose(source, [name for name, _ in meaning.details], meaning.act)
        else:
            shots = self._like(meaning)
        checklist = MeaningChecklist(meaning, self.rules, [detail for shot in shots for detail in shot.details])
        return PreparedMeaning(self, source, meaning, checklist, shots)

    def _like(self, meaning: Meaning) -> list[Shot]:
        """The domain's examples of its act and with its attributes. A hash breaks ties."""
        text, act = str(meaning), f"{meaning.act}()"
        others = [shot for shot in self.own_shots if shot.turns[0].text != text]
        others.sort(key=lambda shot: digest(text, shot.answer))
        labelled = ((shot.slot_names | {f"{shot.intent}()"}, shot) for shot in others)
        shots = nearest_shots(labelled, {act, *dict(meaning.details)}, self.domain.prompt.shots, decisive=act)
        return shots[-_GUIDED_SHOTS:] if self.guided else shots


@dataclass(slots=True)
class PreparedMeaning(PreparedSource):
    gold_is_given = True
    task: MeaningTask
    source: Dialogue
    meaning: Meaning
    checklist: MeaningChecklist
    shots: Sequence[Shot]

    @property
    def arguments(self) -> Sequence[Argument]:
        return self.checklist.arguments

    @property
    def criteria(self) -> str:
        domain, act = self.task.domain, self.meaning.act
        meant = domain.intents[act].description if act in domain.intents else ""
        return _CRITERIA.format(_VOICES[domain.voice]) + (meant and f"\nThe act {act} means: {meant}.")

    @property
    def length(self) -> int:
        return 20 + estimate_tokens(str(self.meaning))

    def prompt(self, stage: int = 0, faults: Sequence[Fault] = ()) -> Prompt:
        domain = self.task.domain
        if self.task.guided and domain.prompt.format == "chat":
            return Prompt(prompts.guided_messages(domain.voice, self.shots, self.meaning, stage), True)
        notes = "" if self.task.guided else (self._style(stage) + fault_advice(faults if stage else ())).strip()
        system = prompts.instruction(domain)
        return Prompt(prompts.messages(system, domain.prompt.format, self.shots, self.meaning, notes), True)

    def check(self, text: str, cut_off: bool = False) -> Verdict:
        answer, went_on = prompts.answer_in(text)
        return self.checklist.check(answer, cut_off and not went_on)

    def _style(self, stage: int) -> str:
        """Left to itself a model words every request alike. A style that keeps failing gives way to the next."""
        domain = self.task.domain
        usual = prompts.STYLES if domain.voice == "request" else ()
        styles = usual if domain.prompt.styles is None else domain.prompt.styles
        lot = int(digest(str(self.meaning)), 16) + stage // 2
        return f"Word this one as {styles[lot % len(styles)]}." if styles else ""
