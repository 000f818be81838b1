"""Street addresses and postcodes. Towns and regions are not personal, and stay."""

import re
from collections.abc import Iterator

from toqb_ray.privacy.detection.lines import MASK, Line, PersonalSpan
from toqb_ray.privacy.text.words import FUNCTION_WORDS, LETTER, STREETS, folded, is_ordinary, listed, phrases

_WORD = rf"(?:(?=\w)[{LETTER}][{LETTER}'-]{{0,30}}|\d{{1,3}}(?:st|nd|rd|th))"
_NUMBER = r"(?P<number>(?:\d{1,4}[a-z]?[/-])?\d{1,5}[a-z]?)"
_START = r"(?<![\w$£€#:.,/-])"
_LEADING_STREET_TYPE = (
    r"(?:rue|calle|via|avenida|rua|jalan|chemin|viale|carrer|avenue|boulevard) +(?:(?:de[sl]?|du|l[ae]) +)*"
)
_WITH_STREET_TYPE = re.compile(
    rf"{_START}{_NUMBER},? +(?:[nsew]{{1,2}}\.? +)?(?P<street>(?:{_WORD}\.? +){{0,3}}?{_WORD}) +"
    rf"(?P<type>{'|'.join(STREETS)})(?![\w'])",
    re.IGNORECASE,
)
_OTHER_FORMS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_START}{_NUMBER},? +(?:bis +)?{_LEADING_STREET_TYPE}(?P<street>{_WORD})",
        rf"\b{_LEADING_STREET_TYPE}(?P<street>{_WORD}(?: {_WORD})?),? +{_NUMBER}\b(?![:.]\d)",
        rf"\b(?P<street>[{LETTER}-]{{3,40}}?)[- ]?{phrases('street_endings')}\.? +{_NUMBER}\b",
        rf"{_START}(?P<number>\d{{3,5}}) [nsew]\.? (?P<street>[{LETTER}]{{4,}}|\d+(?:st|nd|rd|th))",
        r"\b(?:p\.? ?o\.? ?box|postfach) +(?P<number>\d+)",
    )
]
_WITHOUT_STREET_TYPE = re.compile(
    rf"{_START}{_NUMBER},? +(?:(?:[nsew]|the)\.? +)?(?P<street>{_WORD}(?: {_WORD}){{0,2}})", re.I
)
_PART_ALONE = re.compile(
    rf"{_NUMBER}|(?P<street>{_WORD}(?: {_WORD}){{0,2}}?) (?:{'|'.join(STREETS)})\.?", re.IGNORECASE
)
_FLAT = re.compile(r"\b(?:apt|apartment|flat|unit|suite|ste)\.? *#? *(?P<number>\d{1,4}[a-z]?)\b", re.IGNORECASE)
_POSTCODE_BY_ITS_FORM = re.compile(
    r"(?<![\w-])(?:[a-z]{1,2}\d[a-z\d]? \d(?!am|pm|st|nd|rd|th|gb|tb)[abd-hjlnp-uw-z]{2}|"
    r"[a-z]\d[a-z] ?\d[a-z]\d)(?![\w-])",
    re.IGNORECASE,
)
_EIRCODE = re.compile(r"\b[a-z]\d[\dw] ?(?=[a-z]*\d)[a-z][a-z\d]{3}\b", re.IGNORECASE)
_POSTCODE_AFTER_AN_ADDRESS = re.compile(
    rf"(?:[\s,.\0]+[{LETTER}'-]+){{0,6}}?[\s,.\0-]+"
    r"(?P<code>\d{5}-\d{4}|\d{4} ?[A-Z]{2}(?= [A-Z])|\d{3} \d{3}|\d{4,6}|"
    r"(?i:[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[\dw] ?(?=[a-z]*\d)[a-z\d]{4}))(?![\w:/-]|[.,]\d)"
)
_LONGEST_TOWN = 5
"""In words, with its region and postcode."""
_LOCATING = re.compile(phrases("locating"))
_ALSO_WORDS = listed("may_be_streets")
_NO_STREET = (FUNCTION_WORDS | listed("titles")) - {"the", "of"}
_MEASURES = re.compile(
    r"(?:min(?:ute)?|hour|hr|day|week|block|mile|km|kilomet\w+|met\w+|f[eo]+t|star|night|people|pm|am)s?\b"
)


def addresses_in(line: Line) -> Iterator[PersonalSpan]:
    matches = [match for match in _overlapping(_WITH_STREET_TYPE, line.unmasked) if _is_a_street(match, line)]
    matches += [
        match for pattern in _OTHER_FORMS for match in pattern.finditer(line.unmasked) if _has_a_street_name(match)
    ]
    if not matches and (line.is_about("address") or _POSTCODE_BY_ITS_FORM.search(line.unmasked)):
        matches = [match for match in _WITHOUT_STREET_TYPE.finditer(line.unmasked) if _is_expected_here(match, line)][
            :1
        ]
    is_a_venues = line.names_a_thing or (line.speaker == "system" and _LOCATING.search(line.lower))
    kind = "other" if is_a_venues and "your" not in line.lower and line.speaker != "field" else "address"
    for match in matches:
        if line.unmasked[match.start("number")] == line.text[match.start("number")]:  # or else an earlier match has it
            yield line.claim(kind, *match.span("number"), "number")
            if "street" in match.re.groupindex:
                yield line.claim(kind, *_street(match), "street")
            if "type" in match.re.groupindex:
                line.mask(*match.span("type"))
    for flat in _FLAT.finditer(line.unmasked) if matches else ():
        yield line.claim(kind, *flat.span("number"), "number")
    for match in matches:
        after = _POSTCODE_AFTER_AN_ADDRESS.match(line.unmasked, match.end("number"))
        if after and not {"at", "on", "for", "is", "by", "and"} & set(after[0].lower().split()):
            yield line.claim(kind, *after.span("code"), "postcode")
            if len(after[0].replace(MASK, " ").split()) <= _LONGEST_TOWN:
                line.mask(*after.span())
    if line.hint.kind == "address" and not matches and (alone := _PART_ALONE.fullmatch(line.unmasked)):
        yield line.claim(kind, *alone.span(alone.lastgroup or 0), alone.lastgroup or "")
    is_expected = line.is_about("postcode") or line.is_about("address")
    for pattern in (_POSTCODE_BY_ITS_FORM, _EIRCODE) if is_expected else (_POSTCODE_BY_ITS_FORM,):
        yield from (line.claim(kind, *match.span(), "postcode") for match in pattern.finditer(line.unmasked))


def _overlapping(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The match at "2 pizzas to 9 Elm Road" must not hide the one inside it."""
    match = pattern.search(text)
    while match:
        yield match
        match = pattern.search(text, match.end("number"))


def _is_a_street(match: re.Match[str], line: Line) -> bool:
    words = folded(match["street"]).split()
    if _MEASURES.match(words[0]) or not _NO_STREET.isdisjoint(words) or words[-1] in ("the", "of"):
        return False
    if match["type"].lower() not in _ALSO_WORDS or line.is_about("address"):
        return True
    goes_on = re.match(r" ([a-z]+)", line.unmasked[match.end() :])  # as in "2 Large Green salads"
    is_a_name = (
        match["street"][0].isupper() and match["type"].istitle() and not (goes_on and goes_on[1] not in FUNCTION_WORDS)
    )
    return is_a_name or not all(map(is_ordinary, words))


def _has_a_street_name(match: re.Match[str]) -> bool:
    words = folded(match.groupdict().get("street") or "").split()
    return _NO_STREET.isdisjoint(words) and not (words and match["street"].islower() and all(map(is_ordinary, words)))


def _is_expected_here(match: re.Match[str], line: Line) -> bool:
    """A number and some words, with no "Street", at the start of an answer or after "my address is"."""
    first = folded(match["street"]).split()[0]
    if first in _NO_STREET or _MEASURES.match(first):
        return False
    cues = [cue for cue in line.cues if cue.kind == "address" and 0 <= match.start() - cue.end <= 8]
    is_a_name = match["street"][0].isupper() or not is_ordinary(first)
    is_a_field = line.hint.kind == "address" and match.start() == 0
    is_expected = bool(cues) or (line.is_reply and "address" in line.asked)
    is_expected = is_expected or bool(_POSTCODE_BY_ITS_FORM.search(line.unmasked, match.end(), match.end() + 40))
    return is_a_field or (is_expected and (is_a_name or match.start() == 0))


def _street(match: re.Match[str]) -> tuple[int, int]:
    """With no "Street" to end it, the name ends before the first small word."""
    start, end = match.span("street")
    if "type" not in match.re.groupindex:
        small = (word for word in re.finditer(r" (\S+)", match["street"]) if word[1].lower() in _NO_STREET)
        end = next((start + word.start() for word in small), end)
    return start, end
