"""A domain's rules for meanings in the form that the checks use, worked out once."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.meanings.phrases import Phrasebook, phrase_of
from toqb_ray.checks.meanings.rules import Attribute, Intent, MeaningRules
from toqb_ray.checks.text.english import PUNCTUATION, terms_of
from toqb_ray.checks.text.lexicon import Terms

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
ENQUIRING = terms_of(WORDS["request"]["enquiring"])
GLUE = terms_of(WORDS["request"]["glue"]) | ENQUIRING | PUNCTUATION

_UNDECLARED = Attribute()


class Inventory:
    def __init__(self, rules: MeaningRules, intents: Mapping[str, Intent], values: Iterable[tuple[str, str]]) -> None:
        """`values` are all that the domain knows, each after its slot's name."""
        self.rules = rules
        self.intents = intents
        self.profile = CompiledRules(rules)
        self.of_requests = rules.voice == "request"
        self._phrases: dict[tuple[str, ...], frozenset[Terms]] = {}
        self.values = {
            self.phrase(value): name
            for name, value in values
            if not self.attribute(name).loose and self.profile.type_of(name, value).kind in ("choice", "name")
        }
        self.flags = {cue: name for name, type_ in self.profile.flags.items() for cue in sorted(type_.cues)}
        self.cues = {cue: name for name, one in intents.items() for cue in self.phrases(one.asks + one.about)}
        self.free = self.phrases((*rules.vocabulary, *(WORDS["request"]["idioms"] if self.of_requests else ())))
        self.known = Phrasebook([*self.free, *self.values, *self.cues])

    def attribute(self, name: str) -> Attribute:
        return self.rules.attributes.get(name, _UNDECLARED)

    def phrase(self, text: str) -> Terms:
        return phrase_of(text, self.profile.lexicon)

    def phrases(self, texts: tuple[str, ...]) -> frozenset[Terms]:
        """For the lists of the domain file, which are remembered."""
        if texts not in self._phrases:
            self._phrases[texts] = frozenset(map(self.phrase, texts))
        return self._phrases[texts]
