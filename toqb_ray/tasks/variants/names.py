"""The variants that `--variants` can name."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches

from toqb_ray.checks.variants import Variant
from toqb_ray.ids import PLAIN

_BUILT_IN = {
    one.name: one
    for one in (
        Variant(
            "terse",
            "terse",
            "Terse, as typed in a hurry: as few words as will do, with no politeness and no need for whole sentences. "
            "It keeps the verb that tells the action, and the small words that give a value its role or its limit, "
            "such as from, to, by, after and no.",
        ),
        Variant(
            "spoken",
            "spoken",
            "Spoken to a voice assistant, and transcribed: in the loose phrasing of speech, with every number, time, "
            "date and amount in words, as one would say it. A time of day makes clear which half of the day it is in, "
            "if the plain query does. Only names and codes keep their digits.",
        ),
        Variant(
            "verbose",
            "verbose",
            "Verbose: two or three times as long, chatty, polite and roundabout, with the details spread over several "
            "sentences. The extra words give no new fact, reason or wish, and make no detail sound less firm.",
        ),
    )
}
_LANGUAGES = dict(
    pair.split(":")
    for pair in """
    af:Afrikaans am:Amharic ar:Arabic az:Azerbaijani bg:Bulgarian bn:Bengali ca:Catalan cs:Czech cy:Welsh da:Danish
    de:German el:Greek en:English es:Spanish et:Estonian eu:Basque fa:Persian fi:Finnish fr:French ga:Irish
    gl:Galician gu:Gujarati he:Hebrew hi:Hindi hr:Croatian hu:Hungarian hy:Armenian id:Indonesian is:Icelandic
    it:Italian ja:Japanese ka:Georgian kk:Kazakh km:Khmer kn:Kannada ko:Korean lt:Lithuanian lv:Latvian
    mk:Macedonian ml:Malayalam mn:Mongolian mr:Marathi ms:Malay my:Burmese nb:Norwegian ne:Nepali nl:Dutch pa:Punjabi
    pl:Polish pt:Portuguese ro:Romanian ru:Russian sk:Slovak sl:Slovenian sq:Albanian sr:Serbian sv:Swedish sw:Swahili
    ta:Tamil te:Telugu th:Thai tl:Tagalog tr:Turkish uk:Ukrainian ur:Urdu uz:Uzbek vi:Vietnamese zh:Chinese zu:Zulu
    """.split()  # noqa: SIM905
)
_TAG = re.compile(r"([a-z]{2})(?:-([A-Z]{2}|[A-Z][a-z]{3}|[0-9]{3}))?")
"""A language, perhaps with a region or a script: pt-BR, zh-Hant, es-419."""


def variant_named(name: str, styles: Mapping[str, str]) -> Variant | None:
    """`styles` are a domain's own."""
    if name in styles:
        return Variant(name, "style", " ".join(styles[name].split()))
    if (tag := _TAG.fullmatch(name)) and tag[1] in _LANGUAGES:
        language = _LANGUAGES[tag[1]] + (f" ({name})" if tag[2] else "")
        how = "as a native speaker would put it. Only names and codes stay as they are, in their own script."
        return Variant(name, "language", f"In {language}, {how}")
    return _BUILT_IN.get(name)


def is_reserved(name: str) -> bool:
    return name == PLAIN or variant_named(name, {}) is not None


def unknown_variant(name: str, styles: Collection[str]) -> str:
    """The message for a name that is no variant."""
    code, _, region = name.lower().replace("_", "-").partition("-")
    codes = {language.lower(): code for code, language in _LANGUAGES.items()}
    if name == PLAIN:
        remedy = "The plain query is always made."
    elif code in _LANGUAGES and _TAG.fullmatch(meant := f"{code}-{region.upper()}".rstrip("-")):
        remedy = f"Did you mean {meant!r}?"
    elif close := get_close_matches(name.lower(), [*_BUILT_IN, *styles, *codes], n=1, cutoff=0.7):
        remedy = f"Did you mean {codes.get(close[0], close[0])!r}?"
    else:
        remedy = (
            f"Choose from {', '.join([*_BUILT_IN, *styles])}, or a language's code: {', '.join(_LANGUAGES)}. "
            "A domain file can describe others, under `variants`."
        )
    return f"There is no variant {name!r}. {remedy}"
