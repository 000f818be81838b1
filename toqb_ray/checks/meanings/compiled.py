"""A domain's rules for meanings in the form that the checks use, worked out once."""

from collections.abc import Iterable, Mapping

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.meanings.phrases import phrase_of
from toqb_ray.checks.meanings.rules import Attribute, Intent, MeaningRules
from toqb_ray.checks.text.datafiles import read_data
from toqb_ray.checks.text.lexicon import Terms

WORDS = read_data("meanings/words.toml")

_UNDECLARED = Attribute()


class CompiledMeaningRules(CompiledRules):
    def __init__(self, source: MeaningRules, intents: Mapping[str, Intent], values: Iterable[tuple[str, str]]) -> None:
        """`values` are all that the domain knows, each after its slot's name."""
        super().__init__(source)
        self.intents, self._attributes = intents, source.attributes
        self.of_requests = source.voice == "request"
        self._phrases: dict[tuple[str, ...], frozenset[Terms]] = {}
        self.values: dict[Terms, set[str]] = {}
        """Each listed name or choice, with the slots that may take it."""
        for name, value in values:
            if not self.attribute(name).loose and self.type_of(name, value).kind in ("choice", "name"):
                self.values.setdefault(self.lexicon.terms(value), set()).add(name)
        self.free = self.phrases((*source.vocabulary, *(WORDS["request"]["idioms"] if self.of_requests else ())))

    def attribute(self, name: str) -> Attribute:
        return self._attributes.get(name, _UNDECLARED)

    def phrases(self, texts: tuple[str, ...]) -> frozenset[Terms]:
        """Cached, so only for the domain file's lists."""
        if texts not in self._phrases:
            self._phrases[texts] = frozenset(phrase_of(text, self.lexicon) for text in texts)
        return self._phrases[texts]
