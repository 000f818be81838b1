"""The items of an order against a query: their words, their counts, and which words go with which."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from rapidfuzz import fuzz, process

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.dialogues.matching import Finding, fault, missing
from toqb_ray.checks.parsing.parser import ParsedText
from toqb_ray.checks.requests.conversation import ParsedConversation
from toqb_ray.checks.requests.request import Requirement
from toqb_ray.checks.text.english import PUNCTUATION, listed, terms_of
from toqb_ray.checks.verdict import Fault

_OPENERS = listed("line_openers")
_DIVIDERS = terms_of("one another other second third")
_HEAD_ENDS = PUNCTUATION | _OPENERS | terms_of("with without and for to or no each")
_MEASURES = terms_of("people minute inch liter ounce percent dollar")
_ATTACHING = terms_of("with without no extra")
_SHARING = terms_of("both each all every")
_SAME_WORD, _MOSTLY = 85, 0.75

Counted = list[tuple[str, list[str]]]
"""Each count, with the content words of what it counts."""


class _OrderItem(Struct, eq=False, gc=False):
    requirement: Requirement
    terms: frozenset[str]
    count: str
    """In digits, "a" for an article, or else empty."""
    line: int
    """Shared by an item and the words that describe it."""
    divided: bool
    """Its own words hold several lines."""
    read_backs: list["_OrderItem"] = []
    """The assistant's other words for it."""


class ItemMatcher:
    def __init__(self, requirements: Sequence[Requirement], conversation: ParsedConversation, said: ParsedText) -> None:
        self._rules = rules = conversation.rules
        self._items: list[_OrderItem] = []
        self._numbers = {one.value for one in said.numbers}
        self._spoken = spoken = Counter(said.plain)
        for requirement in sorted(requirements, key=lambda one: not one.required):
            text = rules.parse_value(requirement.argument.text)
            content = frozenset(filter(rules.is_content_word, text.plain))
            count = next((one.value for one in text.numbers if one.unit not in _MEASURES), "")
            count = count or "a" * (text.terms[:1] in (["a"], ["an"]))
            self._numbers.update(one.value for one in text.numbers)
            divided = not _DIVIDERS.isdisjoint(text.terms[2:])
            item = _OrderItem(requirement, content - rules.generic or content, count, len(self._items), divided)
            if self._items and _ATTACHING.intersection(text.terms[:1]) and _SHARING.isdisjoint(text.terms):
                item.line = self._items[-1].line
            for other in self._items if item.terms - spoken.keys() else ():
                # A word that the user said is gone, and one that the user did not say stands in its place.
                shorter = min(len(other.terms), len(item.terms))
                if other.terms - item.terms and 2 * len(other.terms & item.terms) >= shorter:
                    other.read_backs.append(item)
            if item.terms:
                self._items.append(item)

    def findings(self, query: ParsedText) -> Iterator[tuple[Requirement, Finding]]:
        present, counted = Counter(query.plain), _counted(query, self._rules)
        stated = [item for item in self._items if all(_has(present, term) for term in item.terms)]
        for item in self._items:
            requirement, value = item.requirement, item.requirement.values[0]
            if item not in stated:
                if not any(one in stated for one in item.read_backs):
                    yield requirement, missing(requirement) if requirement.required else Finding()
            elif requirement.required and not _has_count(item, query, counted):
                yield requirement, Finding(value, fault("wrong_value", requirement, "the query has another number"))
            elif not _is_part_of_another(item, stated, present):
                yield requirement, Finding(value)

    def faults(self, query: ParsedText) -> Iterator[Fault]:
        for count, terms in _counted(query, self._rules):
            if count not in self._counts_for(frozenset(terms)):
                word = query.words[query.terms.index(terms[-1])]
                yield Fault("wrong_value", f'The user did not ask for {count} of "{word}".')
        yield from self._mixed_lines(query)

    def _mixed_lines(self, query: ParsedText) -> Iterator[Fault]:
        """The words that belong to one item alone stand together, with no other item's between them."""
        owners: dict[str, list[_OrderItem]] = defaultdict(list)
        for item in self._items:
            for term in item.terms:
                taken = (owner.requirement.required or owner.terms == item.terms for owner in owners[term])
                if item.requirement.required or not any(taken):
                    owners[term].append(item)
        lines = [
            owners[term][0].line if term in owners else -1
            for term in query.terms
            if term in _DIVIDERS
            or (len(owners.get(term, ())) == 1 and query.terms.count(term) == 1 >= self._spoken[term])
        ]
        blocks = Counter(line for line, _ in groupby(lines))
        for item in self._items:
            if blocks[item.line] > 1 and not item.divided:
                yield fault("swapped", item.requirement, "the query mixes its words with another item's")
                return

    def _counts_for(self, terms: frozenset[str]) -> set[str]:
        """The counts that a query may give these terms. Two pizzas are also one with ham and one with olives."""
        similarity = {item: len(terms & item.terms) / len(terms | item.terms) for item in self._items}
        best = max(similarity.values(), default=0)
        alike = [item for item in self._items if similarity[item] == best > 0]
        counts = [
            int(one.count) if one.count.isdecimal() else 1
            for one in self._items
            if one.requirement.required and similarity[one]
        ]
        allowed = {"1", str(sum(counts)), *(item.count for item in alike)}
        sure = alike and all(item.count and similarity[item] >= _MOSTLY for item in alike)
        return allowed if sure else allowed | self._numbers  # a dish that was given no number may be for everyone


def _has(present: Counter[str], term: str) -> bool:
    return term in present or bool(process.extractOne(term, list(present), scorer=fuzz.ratio, score_cutoff=_SAME_WORD))


def _has_count(item: _OrderItem, query: ParsedText, counted: Counted) -> bool:
    if not item.count.isdecimal() or item.count == "1" or "each" in query.terms:
        return True
    own = [count for count, terms in counted if count.isdecimal() and not item.terms.isdisjoint(terms)]
    return item.count in (own or query.terms) or str(sum(map(int, own))) == item.count


def _is_part_of_another(item: _OrderItem, stated: list[_OrderItem], present: Counter[str]) -> bool:
    """The gold has each thing once: "pizza" is in "a cheese pizza", but "one Coke" may stand beside "a Diet Coke"."""
    earlier = stated[: stated.index(item)]
    wholes = {one.terms for one in stated if item.terms < one.terms or (item.terms == one.terms and one in earlier)}
    return bool(wholes) and (
        not (item.count.isdecimal() and item.requirement.required)
        or min(map(present.__getitem__, item.terms)) <= len(wholes)
    )


def _counted(text: ParsedText, rules: CompiledRules) -> Counted:
    counts = {one.start: (one.end, one.value) for one in text.numbers if one.unit not in _MEASURES}
    counts |= {at: (at + 1, "1") for at, term in enumerate(text.terms) if term in ("a", "an") and at + 1 not in counts}
    counted = []
    for end, count in counts.values():
        ahead = text.terms[end : end + 7]
        head = ahead[: next((at for at, term in enumerate(ahead) if term in _HEAD_ENDS or term[0].isdigit()), None)]
        if terms := list(filter(rules.is_content_word, head)):
            counted.append((count, terms))
    return counted
