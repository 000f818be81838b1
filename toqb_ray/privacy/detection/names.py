"""People's names. Cues settle what they can, and the model is asked about the other words that may be one.

- Each run of words that may be a name is labelled `person`, `thing` or `doubtful`, by the words around it.
- A word that is a person's in one place is so in all of the dialogue, except where it is labelled a thing.
- The model takes a hundred times as long as all the rest, so it sees each doubtful word once a dialogue, in a few
  words of its context.
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from toqb_ray.privacy.detection.lines import MASK, Line, PersonalSpan
from toqb_ray.privacy.detection.name_model import OTHER, PERSON, Phrase
from toqb_ray.privacy.text.words import (
    FUNCTION_WORDS,
    LETTER,
    STREETS,
    common_names,
    folded,
    is_a_typo,
    is_given_name,
    is_ordinary,
    listed,
    phrases,
)

_TOKEN = re.compile(
    rf"[a-zA-Z]+[nN]'[tT]|(?:[OoDd]'(?=[{LETTER}]{{3}}))?[{LETTER}]++(?!\d)|'(?:s|m|re|ll|ve|d|t)\b|\w+|{MASK}+|\S|\n"
)
_NAMING = re.compile(rf"\b{phrases('naming')}[ ,:\"']+")
_INTRODUCING = re.compile(rf"\b{phrases('introducing')}[ ,]+")
_ADDRESSING = re.compile(rf"\b{phrases('addressing')}[ ,:\n]+|\n\s*")
_SIGNED = re.compile(r"(?:\b[a-z]+,|[.!?] -) (?=\w+(?:[.!?]| *$))")
_WORKS = re.compile(rf"\b{phrases('works')}\b")
_STAMMER = re.compile(r"(.)\1\1|(..)\2|^[^aeiouy]*$")
_ITS_NAME = re.compile(r"\b(?:the|its|their) name is ")
_TRAVEL = re.compile(rf"\b{phrases('travel')}")
_TITLES, _PARTICLES, _DETERMINERS = listed("titles"), listed("particles"), listed("determiners")
_VENUES, _BEFORE_PLACES, _VERBS = listed("venues"), listed("before_places"), listed("verbs")
_AT_A_PLACE, _ON_A_JOURNEY = {"in", "on", "onto", "near", "toward", "towards", "via"}, {"from", "to", "at"}
_ALSO_VERBS = {"close", "dr", "drive", "place", "view", "walk"}
_SENTENCE_ENDS = {".", "!", "?", "\n"}
_CONTEXT = 3
_LONGEST_NAME = 9

_Label = Literal["person", "thing", "doubtful"]


class _NameToken(NamedTuple):
    text: str
    key: str
    start: int
    is_capital: bool
    """It is capitalised, and neither opens a sentence nor is all in capitals."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_initial(self) -> bool:
        return len(self.key) == 1 and self.text.isupper() and self.key not in "ai"

    @property
    def may_be_a_name(self) -> bool:
        if self.key in _PARTICLES and self.key != "ben":
            return self.text.istitle()
        return len(self.key) > 1 and self.key.isalpha() and self.key not in FUNCTION_WORDS and self.key not in _TITLES


@dataclass
class _NameCandidate:
    line: Line
    words: list[_NameToken]
    """All of the line's."""
    span: range
    is_named: bool = False
    """It follows words such as "my name is"."""
    is_introduced: bool = False
    """It follows words such as "my sister"."""
    is_addressed: bool = False
    """It is introduced, or follows words such as "thanks"."""
    label: _Label = "doubtful"

    def __post_init__(self) -> None:
        self.parts = [word for word in self.words[self.span.start : self.span.stop] if word.may_be_a_name]

    def key_at(self, at: int) -> str:
        return self.words[at].key if 0 <= at < len(self.words) else ""

    @property
    def after_a_title(self) -> bool:
        return self.key_at(self.span.start - 1 - (self.key_at(self.span.start - 1) == ".")) in _TITLES

    @property
    def fills_a_clause(self) -> bool:
        before, after = self.key_at(self.span.start - 1), self.key_at(self.span.stop)
        return not after[:1].isalpha() and (not before[:1].isalpha() or self.is_addressed)

    @property
    def phrase(self) -> tuple[Phrase, slice]:
        """What the model is shown, and where the candidate is in that."""
        start = max(0, self.span.start - _CONTEXT)
        context = self.words[start : self.span.stop + _CONTEXT - 1]
        phrase = tuple("0" if word.key.startswith(MASK) else word.key.strip() or "." for word in context)
        return phrase, slice(self.span.start - start, self.span.stop - start)


class PersonNameFinder:
    """For one dialogue. The model tags `phrases_to_tag`, and `found` takes its tags."""

    def __init__(self, lines: Sequence[Line], in_english: bool, in_emails: Container[str]) -> None:
        """`in_emails` are the words before the @ of its emails, which are mostly names."""
        candidates = [candidate for line in lines for candidate in _candidates(line, in_english)]
        self._people = {word.key for one in candidates if one.label == "person" for word in one.parts}
        self._people |= {
            word.key for one in candidates if one.label == "doubtful" for word in one.parts if word.key in in_emails
        }
        self._things = {word.key for one in candidates if one.label == "thing" for word in one.parts} - self._people
        self._candidates = [one for one in candidates if one.label != "thing"]
        self._doubtful: list[_NameCandidate] = []
        settled = self._people | self._things
        # A whole name says more than its first half, so it is the one that is asked about.
        for one in sorted(self._candidates, key=lambda one: -len(one.parts)):
            if not (keys := {word.key for word in one.parts}) <= settled and not keys & self._people:
                self._doubtful.append(one)
                settled = settled | keys

    @property
    def phrases_to_tag(self) -> list[Phrase]:
        return [one.phrase[0] for one in self._doubtful]

    def found(self, tags: Mapping[Phrase, str]) -> Iterator[PersonalSpan]:
        people = set(self._people)
        for one in self._doubtful:
            phrase, place = one.phrase
            if _is_a_person(one, tags[phrase][place]):
                people |= {word.key for word in one.parts} - self._things
        for one in self._candidates:
            if any(word.key in people for word in one.parts):
                for at, word in enumerate(one.parts):
                    is_family = at == len(one.parts) - 1 and (at > 0 or one.after_a_title)
                    text = one.line.text[word.start : word.end]
                    yield PersonalSpan("name", one.line.number, word.start, text, "family" if is_family else "given")


def _is_a_person(candidate: _NameCandidate, tags: str) -> bool:
    """With so little context the model often tags a person as a place or a company, so its tags are not final."""
    first, after = candidate.parts[0], candidate.key_at(candidate.span.stop)
    is_common = first.key in common_names("first_names") and (first.text.istitle() or not is_ordinary(first.key))
    if PERSON in tags:
        return True
    if OTHER not in tags:
        return is_common or (candidate.is_addressed and first.is_capital and not is_ordinary(first.key))
    line, is_rare = candidate.line, not any(is_ordinary(one.key) for one in candidate.parts)
    if line.speaker != "user":
        return (
            is_rare
            and first.is_capital
            and candidate.is_addressed
            and candidate.fills_a_clause
            and candidate.key_at(candidate.span.start - 1) == ","
        )
    if (
        is_rare
        and (len(candidate.parts) > 1 or after.startswith(MASK))
        and (line.has_identifier or line.is_about("name"))
    ):
        return True
    if line.is_about("address"):
        return False
    is_whole = len(candidate.parts) > 1 and is_given_name(first.key) and is_rare
    return (is_whole and candidate.fills_a_clause) or (is_common and after in ("'s", "and"))


def _candidates(line: Line, in_english: bool) -> Iterator[_NameCandidate]:
    words, at = _words(line), 0
    named, introduced, addressed = (
        {match.end() for match in cue.finditer(line.lower)} for cue in (_NAMING, _INTRODUCING, _ADDRESSING)
    )
    addressed |= {match.end() for match in _SIGNED.finditer(line.unmasked)}
    # As after "the hotel's name is".
    named -= {end for cue in line.cues if cue.kind in ("other", "username") for end in range(cue.start, cue.end + 6)}
    if line.speaker == "system":  # of a place that it has found
        named -= {match.end() for match in _ITS_NAME.finditer(line.lower)}
    named |= {0} if line.hint.kind == "name" else set()
    while at < len(words):
        word = words[at]
        candidate = _NameCandidate(line, words, range(at, _end_of_name(words, at, in_english)))
        candidate.is_named, candidate.is_introduced = word.start in named, word.start in introduced
        candidate.is_addressed = candidate.is_introduced or word.start in addressed
        if candidate.parts and (label := _label(candidate, in_english)):
            candidate.label, at = label, candidate.span.stop
            yield candidate
        else:
            at += 1


def _label(candidate: _NameCandidate, in_english: bool) -> _Label | None:
    """None if no name starts here."""
    line, parts = candidate.line, candidate.parts
    first, is_asked = parts[0], line.speaker == "user" and line.is_about("name")
    is_rare = not is_ordinary(first.key)
    if not (is_rare or first.is_capital or candidate.is_named or candidate.after_a_title):
        is_known = is_given_name(first.key) or (is_asked and first.key in common_names("last_names"))
        is_whole = len(parts) > 1 and (not is_ordinary(parts[1].key) or is_given_name(first.key))
        if not (is_known and (is_whole or is_asked or candidate.is_addressed or first.text.istitle())):
            return None
    if _is_a_verb(candidate) or (is_rare and any(cue.start == first.start for cue in line.cues)):
        return None
    if _is_a_thing(candidate):
        return "thing"
    is_given = is_given_name(first.key)
    is_likely = is_given or first.key in common_names("last_names")
    is_unknown = is_rare and (first.text.istitle() or not is_a_typo(first.key))
    if candidate.is_named or candidate.after_a_title:
        if is_likely or is_unknown or (first.is_capital and candidate.is_named):
            return "person"
        return "doubtful" if is_rare or first.is_capital else None
    if (is_given and (candidate.is_addressed or is_asked)) or (is_unknown and candidate.is_introduced):
        return "person"
    if is_asked and candidate.fills_a_clause and (is_likely or is_unknown or len(parts) > 1):
        return "person" if is_rare or is_likely else "doubtful"
    if not in_english:
        return "doubtful" if first.is_capital or first.key in common_names("first_names") else None
    if first.key not in common_names("first_names"):
        if first.text.isupper() and len(first.key) < 5:  # an acronym
            return None
        if len(parts) == 1 and first.text.islower() and not line.has_identifier and is_a_typo(first.key):
            return None
    if is_given or (is_rare and line.has_identifier) or (is_rare and (first.is_capital or len(parts) > 1)):
        return "doubtful"
    may_be_alone = (
        len(first.key) > 4 and first.text.islower() and line.speaker == "user" and not _STAMMER.search(first.key)
    )
    return "doubtful" if is_unknown and (candidate.is_addressed or is_asked or may_be_alone) else None


def follows_a_naming(line: Line, start: int) -> bool:
    """Whether a name is expected here, so that a customer called John Lewis is not taken for the shop."""
    is_all_of_a_reply = start == 0 and line.is_about("name")
    return is_all_of_a_reply or any(match.end() == start for match in _NAMING.finditer(line.lower))


def _words(line: Line) -> list[_NameToken]:
    words: list[_NameToken] = []
    for match in _TOKEN.finditer(line.unmasked):
        text, before = match[0], [word.key for word in words[-2:]]
        opens = not before or (before[-1] in _SENTENCE_ENDS and before[0] not in _TITLES)
        key = folded(text).replace("'", "") if text[1:2] == "'" else folded(text)
        words.append(_NameToken(text, key, match.start(), text[0].isupper() and not text.isupper() and not opens))
    return words


def _end_of_name(words: Sequence[_NameToken], start: int, in_english: bool) -> int:
    """The index after the name that begins at `start`. It may have initials, particles and hyphens."""
    first: _NameToken | None = None
    end = start
    for at, word in enumerate(words[start : start + _LONGEST_NAME], start):
        before = words[at - 1]
        if word.may_be_a_name and (first is None or _continues(word, first, in_english)):
            if first and is_ordinary(word.key) and ":" in [one.key for one in words[at + 1 : at + 3]]:
                break  # a form's next label
            first, end = first or word, at + 1
        elif at > start and (
            (word.key in ("-", "/") and word.start == before.end) or (word.key == "." and before.is_initial)
        ):
            continue
        elif not (word.key in _PARTICLES or word.is_initial):
            break
    return end


def _continues(word: _NameToken, first: _NameToken, in_english: bool) -> bool:
    if word.key in _VENUES or word.key in STREETS:
        return word.key in common_names("last_names")
    if word.text[0].isupper() and not word.text.isupper():
        return first.text[0].isupper() or not is_ordinary(word.key)
    if not in_english or word.text.isupper() != first.text.isupper():
        return False
    if is_ordinary(word.key):
        return (
            word.key in common_names("last_names")
            and word.key not in _VERBS
            and (is_given_name(first.key) or not is_ordinary(first.key))
        )
    return not first.text.istitle() or not is_a_typo(word.key)


def _is_a_verb(candidate: _NameCandidate) -> bool:
    """Whether a given name is here a verb or a month: "will do", "May 3rd"."""
    first, after = candidate.parts[0], candidate.key_at(candidate.span.stop)
    if first.key not in _VERBS or candidate.is_named or candidate.after_a_title:
        return False
    if len(candidate.parts) > 1:
        return not first.is_capital and is_given_name(candidate.parts[1].key) and not candidate.line.is_about("name")
    if candidate.key_at(candidate.span.start - 1) in ("'m", "im", "am", "its", "is") and not after[:1].isdigit():
        return False
    if after[:1].isdigit() or candidate.key_at(candidate.span.start - 1)[:1].isdigit():
        return True
    return not first.is_capital and after[:1].isalpha() and after not in ("here", "and", "is", "speaking", "again")


def _is_a_thing(candidate: _NameCandidate) -> bool:
    line, span, parts = candidate.line, candidate.span, candidate.parts
    if line.names_a_thing or line.hint.is_a_measure:
        return True
    if candidate.is_named or candidate.after_a_title:
        return False
    is_whole = len(parts) > 1 and is_given_name(parts[0].key)
    may_be_theirs = candidate.is_addressed or line.is_about("name") or (is_whole and line.speaker == "user")
    if not may_be_theirs and _WORKS.search(line.lower):
        return True
    before, owns = candidate.key_at(span.start - 1), candidate.key_at(span.stop) == "'s"
    after = candidate.key_at(span.stop + owns)
    if (
        before in _DETERMINERS
        or (before == "of" and parts[0].text.islower() and is_ordinary(f"{parts[0].key}s"))
        or before in _BEFORE_PLACES
        or (parts[0].key in _BEFORE_PLACES and len(parts) > 1)
    ):
        return True
    if (
        after in _VENUES
        and candidate.key_at(span.stop + 1) != "of"
        and not (owns and after in ("house", "school", "bank", "company", "hotel"))
    ):
        return True
    if owns or is_whole:
        return False
    if (after in STREETS and after not in _ALSO_VERBS) or (len(parts) > 1 and parts[-1].key in _VENUES | STREETS):
        return True
    if before in ("and", "&"):  # as where two streets cross
        before = candidate.key_at(span.start - 3)
    return before in _AT_A_PLACE or (before in _ON_A_JOURNEY and bool(_TRAVEL.search(line.lower)))
