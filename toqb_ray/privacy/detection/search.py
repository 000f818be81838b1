"""All the personal data of one dialogue."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.privacy.detection.addresses import addresses_in
from toqb_ray.privacy.detection.identifiers import by_cue, by_form
from toqb_ray.privacy.detection.lines import Line, PersonalSpan, lines_of
from toqb_ray.privacy.detection.name_model import Phrase
from toqb_ray.privacy.detection.names import NameFinder, follows_a_naming
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.privacy.text.spelling import canonical, tokens_of
from toqb_ray.privacy.text.words import BRANDS, STREETS, is_english, listed

_BEFORE_A_STREET = re.compile(rf" (?:{'|'.join(STREETS - listed('may_be_streets'))})\b")
_MADE_UP = re.compile(r"example\.|555")


class PersonalDataSearch:
    """In two steps, so that the model can take many dialogues' `doubts` together."""

    def __init__(self, dialogue: Dialogue, rules: PersonalDataRules) -> None:
        self.lines, self._rules = lines_of(dialogue), rules
        self.in_english = is_english(turn.text for turn in dialogue.turns)
        tells_of_births = any(line.is_about("birth_date") for line in self.lines)
        self._values = [found for line in self.lines for found in _values_in(line, rules, tells_of_births)]
        if dialogue.tools:  # an assistant may be told of its user there
            self.lines.append(tools := Line(len(self.lines), "system", dialogue.tools))
            contacts = (one for one in by_form(tools, False) if one.kind in ("email", "phone"))
            self._values += [one for one in contacts if one.kind not in rules.keep and not _MADE_UP.search(one.text)]
        emails = (one.text.partition("@")[0] for one in self._values if one.kind == "email")
        in_emails = {token for email in emails for token in tokens_of(email)}
        self._names = NameFinder(
            [] if "name" in rules.keep else self.lines[: -1 if dialogue.tools else None], self.in_english, in_emails
        )

    @property
    def doubts(self) -> list[Phrase]:
        return self._names.doubts

    def found(self, tags: Mapping[Phrase, str]) -> list[PersonalSpan]:
        kept = {"other", *self._rules.keep}
        # What is called an order's number in one place is not an account's where it stands alone.
        known = {canonical(one.text) for one in self._values if one.kind in kept and not one.is_guessed}
        values = (one for one in self._values if one.kind not in kept)
        return [
            *self._names.found(tags),
            *(one for one in values if not (one.is_guessed and canonical(one.text) in known)),
        ]


@lru_cache(64)
def any_of(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """In any case and spacing, and with a plural or possessive s."""
    spellings = (r"\W*".join(map(re.escape, re.findall(r"\w+", phrase))) for phrase in phrases)
    longest_first = sorted(filter(None, spellings), key=len, reverse=True)
    return re.compile(rf"(?<![\w@.])(?:{'|'.join(longest_first) or '(?!)'})(?:'?s)?(?![\w@])", re.IGNORECASE)


def _values_in(line: Line, rules: PersonalDataRules, tells_of_births: bool) -> Iterator[PersonalSpan]:
    for kind, pattern in rules.patterns.items():
        for match in re.finditer(pattern, line.rest):
            if canonical(match[min(1, match.re.groups)] or ""):
                yield line.found(kind, *match.span(min(1, match.re.groups)), "own")
    for match in any_of(rules.not_personal).finditer(line.rest):
        line.take(*match.span())
    yield from by_form(line, tells_of_births)
    for brand in any_of(BRANDS).finditer(line.rest):
        if not (follows_a_naming(line, brand.start()) or _BEFORE_A_STREET.match(line.lower, brand.end())):
            line.take(*brand.span())
    if line.named.kind == "address" or any(map(str.isdigit, line.rest)):
        yield from addresses_in(line)
    yield from by_cue(line)
