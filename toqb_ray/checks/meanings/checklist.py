"""What a faithful text for one meaning must, may and must not say."""

import re
from collections.abc import Iterable, Iterator

from toqb_ray.checks.form import form_faults, loops
from toqb_ray.checks.meanings.acts import act_faults
from toqb_ray.checks.meanings.additions import additions
from toqb_ray.checks.meanings.attributes import Finding, finding
from toqb_ray.checks.meanings.claims import Claim, claims_of
from toqb_ray.checks.meanings.inventory import Inventory
from toqb_ray.checks.meanings.phrases import Phrasebook
from toqb_ray.checks.meanings.rules import Intent
from toqb_ray.checks.meanings.text import Text
from toqb_ray.checks.text.english import COMMON
from toqb_ray.checks.text.lexicon import words_in
from toqb_ray.checks.text.names import Names
from toqb_ray.checks.text.wording import unwrapped
from toqb_ray.checks.verdict import Argument, Call, Fault, Verdict
from toqb_ray.corpora.meanings import Meaning

_MOST_FAULTS = 20
_NOTATION = re.compile(r"\w\[|\[[A-Z]+\]|[=|{}]|[a-z]_[a-z]")
_UNDECLARED = Intent()


class MeaningChecklist:
    def __init__(self, meaning: Meaning, inventory: Inventory, examples: Iterable[tuple[str, str]] = ()) -> None:
        """`examples` are the attributes of those shown in the prompt, whose values must not turn up in a text."""
        self._meaning, self._inventory = meaning, inventory
        self._intent = intent = inventory.intents.get(meaning.act, _UNDECLARED)
        self._claims = claims = list(claims_of(meaning, inventory))
        self.arguments = tuple(_argument(claim) for claim in claims if claim.value)
        spellings = [inventory.profile.lexicon.terms(claim.value) for claim in claims if claim.type.kind == "name"]
        self._names = Names(spellings, inventory.profile.generic)
        self._allowed = {term for one in claims for term in (*one.phrase, *one.type.cues, *one.type.implies)}
        self._free = inventory.free | inventory.phrases(intent.asks + intent.about + intent.vocabulary)
        shown = claims_of(Meaning(attributes=tuple(examples)), inventory)
        phrases = (inventory.phrase(claim.value) for claim in shown if claim.type.kind in ("name", "choice"))
        self._borrowed = {phrase for phrase in phrases if not COMMON.issuperset(phrase)}
        lists = (words for claim in claims for words in (claim.attribute.topic, *claim.attribute.opposites.values()))
        telling = sorted(self._free.union(self._borrowed, *map(inventory.phrases, (intent.barred, *lists))))
        self._own = Phrasebook([*(claim.phrase for claim in claims), *telling])

    def check(self, candidate: str, cut_off: bool = False) -> Verdict:
        query, inventory = unwrapped(candidate), self._inventory
        text = Text(query, self._claims, self._names, self._own, inventory)
        text.used.update(text.places(self._free))
        findings = [finding(claim, text, inventory) for claim in self._claims]
        faults = [
            *self._form_faults(query, cut_off),
            *(found for found in findings if isinstance(found, Fault)),
            *act_faults(self._meaning.act, self._intent, text, inventory),
        ]
        added = list(
            additions(
                text,
                self._allowed,
                {term for spelling in self._names.cores for term in spelling},
                self._borrowed,
                inventory,
            )
        )
        judged = list(zip(self._claims, findings, strict=True))
        stated = [claim for claim, found in judged if found == "stated" and claim.value]
        accuracy = self._accuracy(findings)
        unasked = "?" in query and (self._intent.mood == "statement" or not self._meaning.act)
        return Verdict(
            query,
            tuple(dict.fromkeys(faults + added))[:_MOST_FAULTS],
            (Call(self._meaning.act, tuple(map(_argument, stated))),),
            coverage=accuracy / (1 + unasked),
            verified_by=("slots",),
            unchecked=tuple(dict.fromkeys(claim.name for claim, found in judged if found == "unchecked")),
            measures={
                "semantic_accuracy": accuracy,
                "added_specifics": float(sum(fault.kind != "negation" for fault in added)),
                "repetition": float(any(fault.kind == "repeated" for fault in faults)),
                "unasked_question": float(unasked),
            },
        )

    def _form_faults(self, query: str, cut_off: bool) -> Iterator[Fault]:
        words = words_in(query)
        yield from form_faults(query, words, cut_off, "request" if self._inventory.of_requests else "any")
        if loops(query, words):
            yield Fault("repeated", "The text repeats itself.")
        given = " ".join(claim.value for claim in self._claims)
        if mark := next((mark for mark in _NOTATION.findall(query) if mark not in given), None):
            yield Fault("not_a_request", f'The text has the notation of a meaning ("{mark}"). Write plain sentences.')

    def _accuracy(self, findings: list[Finding]) -> float:
        """A list is realised when all its members are, and a triple when its subject is named too."""
        lacking = [claim for claim, found in zip(self._claims, findings, strict=True) if found != "stated"]
        absent = {claim.value for claim, found in zip(self._claims, findings, strict=True) if isinstance(found, Fault)}

        def realised(name: str, value: str) -> bool:
            return not any(claim.name == name and (claim.attribute.listed or claim.value == value) for claim in lacking)

        given = [realised(name, value) for name, value in self._meaning.attributes]
        given += [realised(relation, end) and subject not in absent for subject, relation, end in self._meaning.triples]
        return sum(given) / len(given) if given else 1.0


def _argument(claim: Claim) -> Argument:
    return Argument((claim.name,), claim.value, claim.name, claim.value, claim.type.kind, True)
