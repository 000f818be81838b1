"""A domain's verifier. It is built once, and makes a checklist of each dialogue."""

from collections.abc import Sequence

from toqb_ray.checks.checklist import Checklist
from toqb_ray.checks.codes import squeezed
from toqb_ray.checks.names import clash
from toqb_ray.checks.profile import Profile
from toqb_ray.checks.rules import Rules
from toqb_ray.checks.values import INDIFFERENT, keys_of
from toqb_ray.corpora.dialogue import Dialogue

__all__ = ["Checklist", "Verifier"]


class Verifier:
    def __init__(self, rules: Rules, examples: Sequence[str] = ()) -> None:
        """`examples` are the queries shown in prompts, whose details must not turn up in an answer."""
        self._profile = Profile(rules)
        self._examples = self._profile.read("\n".join(examples))

    def prepare(self, dialogue: Dialogue) -> Checklist:
        return Checklist(dialogue, self._profile, self._examples)

    def same_value(self, slot: str, one: str, other: str) -> bool:
        """Whether two texts give the same value for a slot, as "3 pm" and "15:00" do."""
        plain = [text.strip().lower() for text in (one, other)]
        if plain[0] == plain[1] or INDIFFERENT.issuperset(plain):
            return True
        if self._profile.identifies(slot, one) or self._profile.identifies(slot, other):
            return squeezed(one) == squeezed(other)
        type_ = self._profile.type_of(slot, one)
        terms = self._profile.lexicon.terms
        if type_.kind == "name" and clash(terms(one), terms(other), self._profile.generic):
            return False
        ours, theirs = (keys_of(text, type_, self._profile) for text in (one, other))
        # Of a time that leaves the half of the day open, the literal reading comes first.
        return bool(ours) and ours[:1] == theirs[:1]
