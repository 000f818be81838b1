"""Emails, usernames, dates of birth and numbers: by their form, by the words beside them, or by what was asked for."""

import re
from collections.abc import Iterator
from contextlib import suppress

from toqb_ray.privacy.detection.lines import MASK, Cue, Line, PersonalSpan
from toqb_ray.privacy.text.dates import dates_in
from toqb_ray.privacy.text.spelling import SPOKEN, TOKEN, canonical
from toqb_ray.privacy.text.words import LETTER, folded, is_a_typo, is_ordinary, listed

REGIONS_WITH_A_ZERO = ("GB", "AU", "IE", "DE", "FR", "NG")
"""Where a phone number that starts with 0 is looked up."""

_ALNUM = rf"[{LETTER}\d]"
_START, _END = rf"(?<!{_ALNUM})", rf"(?!{_ALNUM})"
_LOCAL = rf"(?<![{LETTER}\d]){_ALNUM}[{LETTER}\d._%+'-]{{0,63}}(?: (?:dot|underscore|dash) {_ALNUM}{{1,30}}){{0,3}}"
_LABEL = rf"[{LETTER}\d-]{{1,63}}"
_ENDING = r"(?:com|net|org|edu|gov|io|co|uk|ca|au|in|ie|de|fr|nz|[b-df-hj-np-tv-z]{2})\b"
_EMAIL = re.compile(
    rf"{_LOCAL}(?:(?:@|%40){_LABEL}(?:\.(?!(?-i:[A-Z][a-z]+)\b(?<!Com)){_LABEL})+(?<![\d-])|"
    rf" ?@ ?{_LABEL}(?:[.,]{_LABEL})*[.,]{_ENDING}|(?<=\d)@[a-z]+|"
    rf" [(\[]?at[)\]]? {_LABEL}(?: [(\[]?dot[)\]]? {_LABEL})*? [(\[]?dot[)\]]? {_ENDING}(?: dot {_ENDING})?|"
    r"(?: at |@)(?:gmail|hotmail|yahoo|outlook|icloud)(?:\.[a-z]+)*)",
    re.IGNORECASE,
)
_MAY_HAVE_AN_EMAIL = re.compile(r"@|%40|\bat[ )\]]")
_HANDLE = re.compile(rf"(?<![\w.])@(?P<value>[{LETTER}_][\w.]+\w)")
_IBAN = re.compile(
    rf"{_START}[a-z]{{2}}\d\d(?: ?(?:[a-z]{{4}}(?= ?\d)|\d[a-z\d]{{3}})){{3,7}}(?: ?\d{{1,3}})?{_END}", re.I
)
_GROUP = r"[\dx*]{4}"
_BY_FORM = [
    (kind, re.compile(rf"{_START}(?<!\d[.-])(?:{pattern}){_END}(?![.-]\d)"))
    for kind, pattern in [
        ("phone", r"\+ ?\(?(?P<value>\d(?:[ ().-]{0,2}\d){6,14})"),
        ("card", r"(?P<value>[2-6]\d{3}([ .-])\d{4}\2\d{4}\2\d{4}(?:\2\d{3})?|3\d{3}[ -]\d{6}[ -]\d{5})"),
        ("card", rf"(?i:(?:{_GROUP}[ -]?){{0,2}}[x*]{{4}})[ -]?(?P<value>\d{{4}})"),
        ("government", r"(?P<value>\d{3}-\d\d-\d{4}|[A-Z]{2}(?: ?\d\d){3} ?[A-D]|[a-z]{2}(?: \d\d){3} [a-d])"),
        ("phone", r"(?P<value>(?:1[ .-]?)?(?:\(\d{3}\) ?-?|\d{3}[.-])\d{3}[ .-]?\d{4})"),
    ]
]
_AMOUNT = re.compile(
    r"(?:[$£€₹¥]|\b(?:rs|usd|eur|gbp|inr)\.?) ?\d[\d,]*(?:\.\d+)?|\b\d{1,2}:\d\d(?::\d\d)?|"
    r"(?<![\d.,-])\d{1,3}(?:,\d{3})+(?![\d,])|(?<![\d.-])\d+\.\d\d?(?![\d.-])|"
    r"\b\d{1,7} ?(?:[ap]m|%|dollars?|bucks|pounds|euros?|credits?|points|miles|rs|[kmg]b|[km]g|ml|km|kwh)(?!\w)",
    re.IGNORECASE,
)
_SPOKEN = f"(?i:{SPOKEN})"
_GROUPS = r"\(?\d{1,6}\)?(?:[ .-]\(?\d{2,8}\)?){1,7}(?:[ -]\d(?=$|[.,]))?(?:-?[A-Z]{1,2})?"
_CODE = re.compile(
    rf"{_START}(?<![._/-])(?:{_SPOKEN}(?:[ ,-]+{_SPOKEN}){{2}}(?:[ ,-]+(?:{_SPOKEN}|\d+))+|\d(?: \d){{3,}}|{_GROUPS}|"
    rf"(?=[{LETTER}._/-]{{0,40}}\d){_ALNUM}+(?:[._/-]{_ALNUM}+)*){_END}"
)
_ONE_WORD = re.compile(rf"{_START}{_ALNUM}[^\s,;{MASK}]*[^\s,;.!?)\"'{MASK}]")
_IS = re.compile(r"(?: (?:id|number|no\.?|#))?(?:(?: is| was|'s| to| would be)(?: now)? *[:=]?| *[:=#-]) *[\"']?")
_STRONG_PASSWORD = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[!#$%&*@^])")
_SNAKE_CASE = re.compile(r"(?<![\w/.=-])[a-z][a-z\d]+_[a-z\d]+(?![\w/(=-]|\.\w)")
_IS_MY = re.compile(r" (?:is|was) (?:my|the|our) ")
_NO_CODE = re.compile(r"\d+(?:st|nd|rd|th)|\d\d?/\d\d?")
_NEVER_GUESSED = re.compile(r"0x\w+|\d{4}-\d{4}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|.{65,}")
"""A range, or a machine's own id."""
_OF_AN_EVENT = re.compile(r"\b(?:on|since|from|until|of|for|dated|before|after) (?:the )?$")
_LINKING_WORDS = listed("links")
_MANY_DIGITS = re.compile(r"\d{7}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_MOST_WORDS_AFTER_A_CUE = 5
_LONG_CODE = 8
"""A user's code of this many characters or more counts as personal, unless a cue says that it is something else."""
_LAST_LIKELY_BIRTH_YEAR = 2009
_SIZES = {
    "other": range(1, 99),
    "phone": range(7, 16),
    "card": (4, *range(12, 20)),
    "bank": range(4, 35),
    "government": range(4, 20),
    "account": range(4, 40),
    "secret": range(3, 65),
    "postcode": range(4, 10),
    "username": range(3, 40),
    "birth_date": (6, 8),
}
_MAY_BE_WORDS = ("username", "secret", "account")
_DIGITS_ONLY = ("phone", "card", "birth_date")


def by_form(line: Line, mentions_birth: bool) -> Iterator[PersonalSpan]:
    """Values that need no cue. It also masks amounts and times, so that they are not taken for codes."""
    if _MAY_HAVE_AN_EMAIL.search(line.lower):
        yield from (line.claim("email", *match.span()) for match in _EMAIL.finditer(line.unmasked))
        yield from (line.claim("username", *match.span("value")) for match in _HANDLE.finditer(line.unmasked))
    if not any(map(str.isdigit, line.unmasked)):
        return
    yield from (line.claim("bank", *match.span()) for match in _IBAN.finditer(line.unmasked))
    for kind, pattern in _BY_FORM:
        for match in pattern.finditer(line.unmasked):
            cued = _cued_kind(line, *match.span())
            is_better = cued in ("account", "bank", "government") and "+" not in match[0]
            yield line.claim(cued if is_better else kind, *match.span("value"))
    for date in dates_in(line.unmasked):
        year, cued = list(date.parts.values())[-1], _cued_kind(line, *date.span)
        if cued == "bank" and year < 100:  # a sort code
            continue
        is_old = 1900 < year <= _LAST_LIKELY_BIRTH_YEAR and (mentions_birth or line.speaker == "user")
        is_old = is_old and not _OF_AN_EVENT.search(line.lower, 0, date.span[0]) and not line.hint.is_a_measure
        is_expected = line.is_about("birth_date") and (line.speaker != "system" or cued == "birth_date")
        yield line.claim("birth_date" if is_expected or is_old else "other", *date.span)
    for match in _AMOUNT.finditer(line.unmasked):
        line.mask(*match.span())


def by_cue(line: Line) -> Iterator[PersonalSpan]:
    """Values that only their context shows to be personal."""
    yield from _words_by_cue(line)
    yield from _codes_by_cue(line)


def _words_by_cue(line: Line) -> Iterator[PersonalSpan]:
    """Usernames, passwords and account names, which need have no digits."""
    is_a_word = line.hint.kind in ("username", "secret") or (line.hint.kind == "account" and _is_a_handle(line.text))
    if (
        is_a_word
        and MASK not in line.unmasked
        and len(line.text.split()) <= _MOST_WORDS_AFTER_A_CUE
        and canonical(line.text)
    ):
        yield line.claim(line.hint.kind, 0, len(line.text))
    for cue in line.cues:
        if cue.kind in _MAY_BE_WORDS and (word := _word_after(line, cue)):
            yield line.claim(cue.kind, *word.span())
    asked = [kind for kind in line.asked if kind in _MAY_BE_WORDS] if line.is_reply else []
    if asked and (word := _ONE_WORD.fullmatch(line.unmasked.rstrip(" ."))) and _is_a_handle(word[0]):
        is_a_name = word[0].isalpha() and not word[0].isupper() and "name" in line.asked
        if not is_a_name:
            yield line.claim(asked[0], *word.span())._replace(is_guessed=True)
    if line.is_about("secret") or "code" in line.lower:
        yield from (
            line.claim("secret", *one.span())
            for one in _ONE_WORD.finditer(line.unmasked)
            if _STRONG_PASSWORD.match(one[0])
        )
    if line.speaker == "user" and "_" in line.unmasked:
        joined = (one for one in _SNAKE_CASE.finditer(line.unmasked) if not all(map(is_ordinary, one[0].split("_"))))
        yield from (line.claim("username", *one.span()) for one in joined)


def _codes_by_cue(line: Line) -> Iterator[PersonalSpan]:
    kind = ""
    for match in _CODE.finditer(line.unmasked):
        start, end = match.start() + match[0].startswith("("), match.end() - match[0].endswith(")")
        if len(value := canonical(match[0])) < 3 or _NO_CODE.fullmatch(match[0]):
            continue
        listed_with = kind if line.lower.endswith((" or ", " and "), 0, start) else ""
        named = (one for one in (_cued_kind(line, start, end), listed_with) if _fits(one, value))
        cued = "card" if _is_a_card(value) else next(named, "")
        if kind := cued or _guessed_kind(line, start, end, value):
            whole, part = ("address", kind) if kind == "postcode" else (kind, "")
            yield line.claim(whole, start, end, part)._replace(is_guessed=not cued)


def _guessed_kind(line: Line, start: int, end: int, value: str) -> str:
    """By the question that it answers, by a cue further off, or by its length."""
    if line.hint.is_a_measure or line.hint.kind == "other":
        return ""
    is_long = len(value) + value.isdigit() >= _LONG_CODE and sum(map(str.isdigit, value)) > 1
    is_terse = len(line.unmasked.replace(MASK, " ").split()) <= 2
    asked = [kind for kind in line.asked if _fits(kind, value)] if line.is_reply or is_long else []
    if asked[:1] == ["other"] and not (is_terse or line.is_reply):  # an old question must not shield a new value
        asked = asked[1:]
    if asked and (is_terse or not _YEAR.fullmatch(value)):
        if len(asked) > 1 or asked[0] == "other":  # so that the next value answers the next question
            line.asked.remove(asked[0])
        may_be_a_phone = asked[0] == "other" and ("phone" in asked or " " in line.text[start:end])
        return "phone" if may_be_a_phone and _is_a_phone(value) else asked[0]
    earlier = [cue.kind for cue in line.cues if cue.end <= start and _fits(cue.kind, value)]
    if earlier and (earlier[-1] == "secret" or (is_long and earlier[-1] not in ("username", "other"))):
        return earlier[-1]
    follows_another_cue = earlier[-1:] == ["other"] and value.isalnum() and line.text[start:end].isalnum()
    if not is_long or line.names_a_thing or follows_another_cue:
        return ""
    if _is_a_phone(value):
        return "phone"
    if (
        line.speaker != "user"
        or _NEVER_GUESSED.fullmatch(line.lower, start, end)
        or not (is_terse or _MANY_DIGITS.search(value))
    ):
        return ""  # in a sentence, letters and a few digits are more likely a model or an error
    return "username" if line.text[start:end].islower() and not _MANY_DIGITS.search(value) else "account"


def _cued_kind(line: Line, start: int, end: int) -> str:
    """The kind that its field's name or the words beside it give a value. Empty if they do not."""
    if line.hint.kind and not TOKEN.search(line.text, 0, start):
        return line.hint.kind
    is_my = _IS_MY.match(line.lower, end)
    if kind := next((cue.kind for cue in line.cues if is_my and cue.start == is_my.end()), None):
        return kind
    before = [cue for cue in line.cues if cue.end <= start]
    if not before:
        return ""
    *others, cue = before
    between = line.unmasked[cue.end : start]
    if len(between.split()) > _MOST_WORDS_AFTER_A_CUE or re.search(rf"{MASK}|[.?!] +\S+ ", between):
        return ""
    if cue.kind != "other" and len(value := canonical(line.text[start:end])) < _LONG_CODE and value.isdigit():
        links = TOKEN.findall(between.lower())
        if not _LINKING_WORDS.issuperset(links) or (
            not links and value.endswith("00") and cue.kind in ("card", "bank")
        ):
            return ""
    # In "bank account", "account ending" and "card PIN", both words say what it is.
    if cue.kind in ("account", "card") and others and len(line.lower[others[-1].end : cue.start].split()) < 3:
        return others[-1].kind if others[-1].kind in ("bank", "government", "account") else cue.kind
    return cue.kind


def _fits(kind: str, value: str) -> bool:
    digits = sum(map(str.isdigit, value))
    if kind in ("account", "bank", "government") and (
        _YEAR.fullmatch(value) or (digits < 4 and len(value) < _LONG_CODE)
    ):
        return False
    if kind == "username" and len(value) < 5:
        return False
    return len(value) in _SIZES.get(kind, ()) and (digits == len(value) or kind not in _DIGITS_ONLY)


def _word_after(line: Line, cue: Cue) -> re.Match[str] | None:
    """As in "my password is …", where the value may be letters alone, or hold any sign."""
    is_ = _IS.match(line.lower, cue.end)
    word = _ONE_WORD.match(line.unmasked, is_.end() if is_ else cue.end + 1)
    if not word or not any(map(str.isalpha, word[0])) or _NO_CODE.fullmatch(word[0]):
        return None
    if word[0].isalpha() and (
        not is_ or (cue.kind == "account" and not word[0].isupper()) or is_a_typo(word[0].lower())
    ):
        return None
    return word if _is_a_handle(word[0]) else None


def _is_a_handle(word: str) -> bool:
    return len(word) > 3 and not word.isdigit() and not all(map(is_ordinary, re.split("[-'/]", folded(word))))


def _is_a_card(value: str) -> bool:
    from stdnum import luhn

    return 14 < len(value) < 20 and value.isdigit() and value[0] in "23456" and luhn.is_valid(value)


def _is_a_phone(value: str) -> bool:
    if not (value.isdigit() and 9 <= len(value) <= 12):
        return False
    import phonenumbers  # slow to import

    for region in REGIONS_WITH_A_ZERO if value.startswith("0") else ("US", "IN"):
        with suppress(phonenumbers.NumberParseException):
            if phonenumbers.is_valid_number(phonenumbers.parse(value, region)):
                return True
    return False
