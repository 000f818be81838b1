"""The rules for a variant in any language: it is worded anew, and keeps the plain query's names and identifiers."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.text.english import COMMON
from toqb_ray.checks.text.identifiers import compacted, identifiers_in
from toqb_ray.checks.text.legibility import is_surely_english
from toqb_ray.checks.text.lexicon import words_in
from toqb_ray.checks.verdict import Argument, Fault, Verdict

_FIGURE = re.compile(r"(?<![\w-])\d(?:[\d:.,]*\d)?(?:st|nd|rd|th|am|pm)?(?![\w-])", re.I | re.A)
_WORD = re.compile(r"[^\W_]+")
_CAPITALISED = re.compile(r"(?<=\w )[A-Z][a-z]+")
"""A title stays in English in any language."""
_INTRODUCED = re.compile(r"\b(?:[Nn]ame is|I am|I['\u2019]m|[Tt]his is) ([A-Z][a-z]+(?: [A-Z][a-z]+)+)\b")
"""The user's own name, which is often in no call."""


class Variant(Struct, frozen=True):
    name: str
    kind: Literal["terse", "spoken", "verbose", "language", "style"]
    description: str
    """For the writer and the judge."""


class VariantChecklist:
    def __init__(self, variant: Variant, plain: Verdict, rules: CompiledRules) -> None:
        self._variant, self._plain, self._rules = variant, plain.query, rules
        amounts = {one.text for one in plain.arguments if one.kind in ("count", "money")}
        codes = [code[0] for code in identifiers_in(plain.query) if code[0] not in amounts]
        names = _INTRODUCED.findall(plain.query)
        for argument in plain.arguments:
            found = argument.kind in ("identifier", "name") and _as_a_whole(argument.text).search(plain.query)
            if found and argument.kind == "identifier":
                codes.append(found[0])
            elif found and _is_a_proper_name(argument, found[0], rules):
                names.append(found[0])
        self._codes = list({compacted(code): code for code in reversed(codes)}.values())[::-1]
        self._names = [name for name in dict.fromkeys(names) if _without(name, self._codes) == name]

    @property
    def verbatim(self) -> list[str]:
        """The plain query's names and codes, which no assistant could turn back into the gold if they changed."""
        return [*self._names, *self._codes]

    def faults(self, query: str) -> Iterator[Fault]:
        """All are certain."""
        if problem := self._wrong_wording(query):
            yield Fault("wrong_variant", f"The query {problem}.", certain=True)
        lost = [name for name in self._names if not self._has_name(_without(query, self._codes), name)]
        for text in lost + [code for code in self._codes if not _as_a_whole(code).search(query)]:
            yield Fault("missing", f'The query must have "{text}", written just so.', certain=True)

    def _wrong_wording(self, query: str) -> str:
        name, kind, plain = self._variant.name, self._variant.kind, self._plain
        rest = _without(query, self.verbatim)
        if _WORD.findall(query.casefold()) == _WORD.findall(plain.casefold()):
            return "has the very words of the plain one"
        if kind == "terse" and len(query) >= len(plain):
            return "is no shorter than the plain one"
        if kind == "verbose" and len(query) <= len(plain):
            return "is no longer than the plain one"
        if kind == "spoken" and (figure := _FIGURE.search(rest)):
            return f'has "{figure[0]}" in digits, where it should be in words'
        is_a_translation = kind == "language" and name.partition("-")[0] != "en"
        if is_a_translation and is_surely_english(
            words_in(_CAPITALISED.sub("", rest)), self._rules.lexicon.split(plain)[0]
        ):
            return "is in English"
        return ""

    def _has_name(self, query: str, name: str) -> bool:
        """It may lose its "the" or "Hotel", and take another language's endings."""
        words, dispensable = _WORD.findall(name), self._rules.generic | COMMON
        distinctive = [
            word for word in words if len(word) > 1 and dispensable.isdisjoint(self._rules.lexicon.terms(word))
        ]
        return all(re.search(f"(?<![a-z]){word}", query, re.I) for word in distinctive or words)


def _is_a_proper_name(argument: Argument, written: str, rules: CompiledRules) -> bool:
    """With no rule for its slot, any capitalised value is of the kind `name`, and "French" is to be translated."""
    if any(argument.text in tool.choices for tool in rules.tools.values()):
        return False
    if (declared := rules.declared(argument.slot)) and declared.kind == "name":
        return True
    return "name" in str(argument.path[-1]).lower() or (" " in written and written.istitle())


def _without(query: str, texts: Iterable[str]) -> str:
    for text in sorted(texts, key=len, reverse=True):
        query = _as_a_whole(text).sub(" ", query)
    return query


def _as_a_whole(text: str) -> re.Pattern[str]:
    """Matches the whole text however it is spaced or dashed, unless it is an email, and inside Japanese too."""
    body = re.escape(text) if "@" in text else r"[\s().,'#_-]{0,2}".join(map(re.escape, compacted(text) or text))
    return re.compile(rf"(?<![a-z0-9]){body}(?![a-z0-9])", re.I)
