"""Whether a dialogue's id is itself personal data. Messaging channels often name a chat after the customer."""

import re
from contextlib import suppress
from itertools import pairwise

from toqb_ray.corpora.dialogue import Dialogue, Record
from toqb_ray.privacy.detection.identifiers import REGIONS_WITH_A_ZERO
from toqb_ray.privacy.detection.search import PersonalDataSearch
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.privacy.text.spelling import canonical
from toqb_ray.privacy.text.typography import as_typed
from toqb_ray.privacy.text.words import LETTER, common_names, folded, is_given_name, is_ordinary, world_names

_EMAIL_OR_PHONE = re.compile(
    r"\w@\w+(?:[.-]\w+)*\.[a-zA-Z]{2}"
    r"|(?:\+|\b(?:whatsapp|tel|sms|phone)[:_-])\d[\d ().-]{7}"
    r"|(?:^|^1[ .-]| )(?:\(\d{2,5}\) ?|\d{3}[ .-])\d{3,4}[ .-]\d{4}$|(?:^| )0\d{2,4} \d[\d ]{5,9}$"
)
_NUMBER = re.compile(r"(?<![^\W_])(?:[1-9]\d{10,12}|0[1-9]\d{8,9})(?![^\W_])")
_LONG_NUMBER = re.compile(r"\d{7,}")
_OF_A_THING = re.compile(r"(?:ord|ticket|tkt|case|inv|ref)|.*[\da-f]{8}(?:-[\da-f]{4}){3}-", re.IGNORECASE)
"""An order's id, a ticket's or a UUID."""
_WORDS_IN_A_ROW = re.compile(rf"(?<![^\W_])[{LETTER}]{{3,}}(?:[ ._-][{LETTER}]{{3,}})+")
_WORD = re.compile(rf"[{LETTER}]{{2,}}")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_SHORTEST_VALUE = 6


def has_personal_id(record: Record) -> bool:
    """It depends on the record alone, so that every run gives a dialogue the same name."""
    name = as_typed(record.id)
    if _EMAIL_OR_PHONE.search(name) or _has_a_known_name(name := _CAMEL_HUMP.sub(" ", name)):
        return True
    numbers = _NUMBER.findall(re.sub("^00|[ -]", "", name) if name.startswith("0") else name)
    if not _OF_A_THING.match(name) and any(map(_is_a_mobile_number, numbers)):
        return True
    return isinstance(record, Dialogue) and (_has_a_name_from(record, name) or _is_a_personal_value_in(record))


def _is_a_mobile_number(digits: str) -> bool:
    """After a country code, as WhatsApp gives it, or a zero. Landlines would match too many tickets."""
    import phonenumbers  # slow to import

    mobile = phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE
    for region in REGIONS_WITH_A_ZERO if digits[0] == "0" else (None,):
        with suppress(phonenumbers.NumberParseException):
            if phonenumbers.number_type(phonenumbers.parse(digits if region else f"+{digits}", region)) in mobile:
                return True
    return False


def _has_a_known_name(name: str) -> bool:
    return any(
        is_given_name(given) and last in (common_names if is_ordinary(last) else world_names)("last_names")
        for words in _WORDS_IN_A_ROW.findall(name)
        for given, last in pairwise(re.split("[ ._-]", folded(words)))
    )


def _has_a_name_from(dialogue: Dialogue, name: str) -> bool:
    """A given name and another of the id's words stand together in a turn."""
    words = set(_WORD.findall(folded(name)))
    if not (given := set(filter(is_given_name, words)) if len(words) > 1 else ()):
        return False
    return any(
        first in given and last in words and (not is_ordinary(last) or last in common_names("last_names"))
        for turn in dialogue.turns
        for first, last in pairwise(_WORD.findall(folded(turn.text)))
    )


def _is_a_personal_value_in(dialogue: Dialogue) -> bool:
    """Such as a username that the customer gives. The id would give away what its stand-in hides."""
    names = {dialogue.id.lower(), *_LONG_NUMBER.findall(dialogue.id)}

    def is_said(name: str) -> bool:
        texts = (re.sub(r"\D+", "", turn.text) if name.isdigit() else turn.text.lower() for turn in dialogue.turns)
        return len(name) >= _SHORTEST_VALUE and any(name in text for text in texts)

    if not (said := [canonical(name) for name in names if is_said(name)]):
        return False
    values = PersonalDataSearch(dialogue, PersonalDataRules()).all_but_names()
    return any(name in canonical(one.text) for name in said for one in values)
