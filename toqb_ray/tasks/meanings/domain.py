"""A domain of meanings: how to check them, how to prompt for them, and perhaps a schema to draw them from."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from toqb_ray.checks.meanings.rules import Intent, MeaningRules
from toqb_ray.checks.rules import Phrases
from toqb_ray.corpora.dialogue import Turn
from toqb_ray.corpora.meanings import parse_meaning
from toqb_ray.errors import nearest
from toqb_ray.tasks.domain import Domain, Example, PromptOptions

Format = Literal["s2s", "qa", "chat"]


class MeaningPromptOptions(PromptOptions):
    format: Format = "chat"
    """Examples as lines of one text (`s2s`), as lines marked [PROMPT] and [SENTENCE] (`qa`), or as turns."""
    shots: NonNegativeInt | None = 3
    """How many examples go before each item, those of its own act first."""
    temperature: NonNegativeFloat | None = 0.7
    instruction: str = ""
    """Replaces the sentences that tell the model what to write."""
    styles: tuple[str, ...] | None = None
    """Ways to word a text, of which each item is given one. Requests have some by default."""


class MeaningExample(Example):
    meaning: Annotated[str, AfterValidator(lambda text: str(parse_meaning(text)))]

    @property
    def turns(self) -> tuple[Turn, ...]:
        return parse_meaning(self.meaning).turns

    @property
    def details(self) -> list[tuple[str, str]]:
        return parse_meaning(self.meaning).details

    @property
    def intent(self) -> str:
        return parse_meaning(self.meaning).act


class SchemaIntent(Intent):
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = Field((), max_length=10)
    """The slots that its meanings always have, and those that they may."""
    cases: tuple[dict[str, Phrases], ...] = ()
    """Values that go together. A meaning is drawn from one case, in which no values rule a slot out."""


class MeaningDomain(Domain, MeaningRules):
    task: Literal["meanings"] = "meanings"
    prompt: MeaningPromptOptions = MeaningPromptOptions()
    examples: tuple[MeaningExample, ...] = ()
    intents: dict[Annotated[str, Field(pattern=r"^\w[\w.-]*$")], SchemaIntent] = {}
    """Its intents or dialogue acts."""
    count: PositiveInt | None = None
    """How many meanings to draw from the intents, unless --limit says. A domain with a count reads no input."""
    seed: int = 0

    def choices(self, intent: SchemaIntent) -> Iterator[dict[str, tuple[str, ...]]]:
        """For each of its cases, the values that each slot may take."""
        usual = {name: attribute.values for name, attribute in self.attributes.items()}
        for case in intent.cases or ({},):
            yield {name: case.get(name, usual.get(name, ())) for name in intent.required + intent.optional}

    def known_values(self) -> Iterator[tuple[str, str]]:
        usual = {name: attribute.values for name, attribute in self.attributes.items()}
        for case in (usual, *(case for intent in self.intents.values() for case in intent.cases)):
            yield from ((name, value) for name, values in case.items() for value in values)

    @model_validator(mode="after")
    def _can_be_drawn_and_checked(self) -> Self:
        if mistakes := list(self._mistakes()):
            raise ValueError("\n  ".join(mistakes))
        return self

    def _mistakes(self) -> Iterator[str]:
        if self.count and not self.intents:
            yield "count: there are no `intents` to draw from."
        for name, value in self.known_values():
            if "[" in value or "]" in value or not re.fullmatch(r"\w[\w .-]*", name):
                yield f"{name}[{value}] cannot be part of a meaning. Use a plain name, and no square brackets."
        for name, intent in self.intents.items():
            if self.voice == "request" and not intent.asks:
                yield f"intents.{name}: a request needs `asks`, the words that tell its intent from the others."
            slots, cases = intent.required + intent.optional, list(self.choices(intent))
            for slot in sorted({slot for case in intent.cases for slot in case} - set(slots)):
                yield f"intents.{name}.cases: {slot!r} is neither required nor optional. {nearest(slot, slots)}"
            for slot in dict.fromkeys(slots):
                if slots.count(slot) > 1:
                    yield f"intents.{name}: {slot!r} is listed twice."
                if not (all if slot in intent.required else any)(case[slot] for case in cases):
                    yield f"intents.{name}: {slot!r} has no values. Give some under `attributes.{slot}` or `cases`."
        if not self.count and any(intent.required or intent.optional for intent in self.intents.values()):
            yield "count: say how many meanings to draw from the intents."
