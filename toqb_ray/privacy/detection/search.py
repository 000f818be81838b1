"""Finds all the personal data of one dialogue.

Detectors run over each line from the surest to the least sure, and each masks the text that it claims or rules out. So
no character is claimed twice, and a card's digits cannot also be read as a phone number. The order is:

1. The domain's own patterns, and its phrases that are not personal.
2. Values that their form gives away, such as emails. Amounts and clock times are ruled out.
3. Brands that are named after people, which are ruled out.
4. Addresses.
5. Codes that need a cue, or a question from the assistant.
6. Names, once every line has been through the other steps.

The kind `other` marks a value that is known not to be personal, such as an order number. It is never returned.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.privacy.detection.addresses import addresses_in
from toqb_ray.privacy.detection.identifiers import by_cue, by_form
from toqb_ray.privacy.detection.lines import Line, PersonalSpan, lines_of
from toqb_ray.privacy.detection.name_model import Phrase
from toqb_ray.privacy.detection.names import PersonNameFinder, follows_a_naming
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.privacy.text.spelling import canonical, tokens_of
from toqb_ray.privacy.text.words import BRANDS, STREETS, is_english, listed

_BEFORE_A_STREET = re.compile(rf" (?:{'|'.join(STREETS - listed('may_be_streets'))})\b")
_MADE_UP = re.compile(r"example\.|555")


class PersonalDataSearch:
    """Takes two steps, so that the name model can tag many dialogues' `phrases_to_tag` in one batch."""

    def __init__(self, dialogue: Dialogue, rules: PersonalDataRules) -> None:
        self.lines, self._rules = lines_of(dialogue), rules
        self.in_english = is_english(turn.text for turn in dialogue.turns)
        mentions_birth = any(line.is_about("birth_date") for line in self.lines)
        self._values = [found for line in self.lines for found in _values_in(line, rules, mentions_birth)]
        lines_with_names = [] if "name" in rules.keep else list(self.lines)
        if dialogue.tools:  # their descriptions may give the user's contact details
            self.lines.append(tools := Line(len(self.lines), "system", dialogue.tools))
            contacts = (one for one in by_form(tools, False) if one.kind in ("email", "phone"))
            self._values += [one for one in contacts if one.kind not in rules.keep and not _MADE_UP.search(one.text)]
        emails = (one.text.partition("@")[0] for one in self._values if one.kind == "email")
        in_emails = {token for email in emails for token in tokens_of(email)}
        self._names = PersonNameFinder(lines_with_names, self.in_english, in_emails)
        self.phrases_to_tag = self._names.phrases_to_tag

    def found(self, tags: Mapping[Phrase, str]) -> list[PersonalSpan]:
        return [*self._names.found(tags), *self.all_but_names()]

    def all_but_names(self) -> list[PersonalSpan]:
        kept = {"other", *self._rules.keep}
        # What is called an order's number in one place is not an account's where it stands alone.
        known = {canonical(one.text) for one in self._values if one.kind in kept and not one.is_guessed}
        values = (one for one in self._values if one.kind not in kept)
        return [one for one in values if not (one.is_guessed and canonical(one.text) in known)]


@lru_cache(64)
def any_of(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """In any case and spacing, and with a plural or possessive s."""
    spellings = (r"\W*".join(map(re.escape, re.findall(r"\w+", phrase))) for phrase in phrases)
    longest_first = sorted(filter(None, spellings), key=len, reverse=True)
    return re.compile(rf"(?<![\w@.])(?:{'|'.join(longest_first) or '(?!)'})(?:'?s)?(?![\w@])", re.IGNORECASE)


def _values_in(line: Line, rules: PersonalDataRules, mentions_birth: bool) -> Iterator[PersonalSpan]:
    for kind, pattern in rules.patterns.items():
        for match in re.finditer(pattern, line.unmasked):
            if canonical(match[min(1, match.re.groups)] or ""):
                yield line.claim(kind, *match.span(min(1, match.re.groups)), "own")
    for match in any_of(rules.not_personal).finditer(line.unmasked):
        line.mask(*match.span())
    yield from by_form(line, mentions_birth)
    for brand in any_of(BRANDS).finditer(line.unmasked):
        if not (follows_a_naming(line, brand.start()) or _BEFORE_A_STREET.match(line.lower, brand.end())):
            line.mask(*brand.span())
    if line.hint.kind == "address" or any(map(str.isdigit, line.unmasked)):
        yield from addresses_in(line)
    yield from by_cue(line)
