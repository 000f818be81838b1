"""Whether a dialogue's id is itself personal data. Messaging channels often name a chat after the customer."""

import re
from contextlib import suppress
from itertools import pairwise

from toqb_ray.corpora.dialogue import Dialogue, Record
from toqb_ray.privacy.detection.identifiers import REGIONS_WITH_A_ZERO
from toqb_ray.privacy.detection.search import PersonalDataSearch
from toqb_ray.privacy.rules import PersonalDataRules
from toqb_ray.privacy.text.spelling import canonical
from toqb_ray.privacy.text.words import LETTER, common_names, folded, is_given_name, is_ordinary, world_names

_EMAIL_OR_PHONE = re.compile(
    r"\w@\w+(?:[.-]\w+)*\.[a-zA-Z]{2}"
    r"|(?:\+|\b(?:whatsapp|tel|sms|phone)[:_-])\d[\d ()-]{7}"
    r"|^(?:\(\d{2,5}\) ?|\d{3}[ .-])\d{3,4}[ .-]\d{4}$|^0\d{2,4} \d[\d ]{5,9}$"
)
_FIRST_NUMBER = re.compile(r"(?:\D*[\W_])?([1-9]\d{10,12}|0[1-9]\d{8,9})(?![^\W_])")
_WORDS_IN_A_ROW = re.compile(rf"(?<![^\W_])[{LETTER}]{{3,}}(?:[ ._-][{LETTER}]{{3,}})+")
_SHORTEST_VALUE = 6


def has_personal_id(record: Record) -> bool:
    """It depends on the record alone, so that every run gives a dialogue the same name."""
    return bool(
        _EMAIL_OR_PHONE.search(record.id)
        or _has_a_mobile_number(record.id)
        or _has_a_full_name(record)
        or (isinstance(record, Dialogue) and _is_a_personal_value_in(record))
    )


def _has_a_mobile_number(name: str) -> bool:
    """Bare digits after a country code, as WhatsApp gives them, or a zero. Landlines would match too many tickets."""
    if not (found := _FIRST_NUMBER.match(name)):
        return False
    import phonenumbers  # slow to import

    mobile = phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE
    is_national = (digits := found[1]).startswith("0")
    for region in REGIONS_WITH_A_ZERO if is_national else (None,):
        with suppress(phonenumbers.NumberParseException):
            if phonenumbers.number_type(phonenumbers.parse(digits if is_national else f"+{digits}", region)) in mobile:
                return True
    return False


def _has_a_full_name(record: Record) -> bool:
    """A given name, then a known surname or one that follows it in the dialogue too."""
    turns = record.turns if isinstance(record, Dialogue) else ()
    return any(
        last in (common_names if is_ordinary(last) else world_names)("last_names")
        or (not is_ordinary(last) and any(f"{given} {last}" in folded(turn.text) for turn in turns))
        for words in _WORDS_IN_A_ROW.findall(record.id)
        for given, last in pairwise(re.split("[ ._-]", folded(words)))
        if is_given_name(given)
    )


def _is_a_personal_value_in(dialogue: Dialogue) -> bool:
    """Such as a username that the customer gives. The id would give away what its stand-in hides."""
    name = dialogue.id.lower()
    if len(name) < _SHORTEST_VALUE or not any(name in turn.text.lower() for turn in dialogue.turns):
        return False
    values = PersonalDataSearch(dialogue, PersonalDataRules()).all_but_names()
    return any(canonical(name) in canonical(one.text) for one in values)
