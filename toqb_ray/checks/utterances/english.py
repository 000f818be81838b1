"""English sentences as the checks of a description see them."""

import re
from collections.abc import Iterator, Sequence

from toqb_ray.checks.form import form_faults
from toqb_ray.checks.parsing.numbers import PEOPLE, UNITS
from toqb_ray.checks.parsing.parser import ParsedText, parse
from toqb_ray.checks.parsing.polarity import NEGATORS
from toqb_ray.checks.parsing.roles import bound_at, role_at
from toqb_ray.checks.rules import Rules
from toqb_ray.checks.text.datafiles import read_data
from toqb_ray.checks.text.english import ARTICLES, COMMON, PUNCTUATION, listed, spelled, terms_of
from toqb_ray.checks.text.lexicon import Lexicon, words_in
from toqb_ray.checks.text.pleasantries import PLEASANTRIES
from toqb_ray.checks.text.spelling import Speller
from toqb_ray.checks.utterances.features import Figure, Reply, SentenceFeatures
from toqb_ray.checks.values.keys import unit_of
from toqb_ray.checks.verdict import Fault
from toqb_ray.language.sentences import split_at_stops

_DATA = read_data("utterances/english.toml")
_WORDS = {name: frozenset(words.split()) for name, words in _DATA.items() if isinstance(words, str)}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _DATA["patterns"].items()}
_SMALL_TALK = PLEASANTRIES | _WORDS["small_talk"] | _WORDS["courtesies"]
_SENTENCE_SIGNS = _WORDS["verbs"] | spelled("stating") | spelled("imperatives") | spelled("asking") - {"?", "please"}
_INDIFFERENT = listed("indifferent") - terms_of("too sure forget")
_CAPITALISED = re.compile(r"(?<=[\w,] )(?!I\b|[AP]\.?M\b|OK\b)[A-Z][\w']*")
_FOLLOW_UPS = ("how about", "what about")
_JOURNEY_ENDS = terms_of("leave arrive")
_REWRITES = [(re.compile(pattern, re.I), plainer) for pattern, plainer in _DATA["rewrites"]]


class EnglishReader:
    def __init__(self, rules: Rules) -> None:
        self._lexicon = Lexicon({**_DATA["aliases"], **rules.aliases})
        own = {name: self._terms(_DATA[name]) for name in ("attributes", "details", "acts", "free", "wording")}
        self._attributes, self._acts = own["attributes"] - own["acts"], own["acts"]
        self._timely = own["details"] | {"asap"}
        self._wording = COMMON - own["attributes"] - own["details"]
        self._wording |= own["acts"] | own["free"] | own["wording"] | self._terms(" ".join(rules.vocabulary))

    def read(self, text: str, known: Sequence[SentenceFeatures] = ()) -> SentenceFeatures:
        plain = _tidied(text)
        lowered = _PATTERNS["formula"].sub("thanks", plain.lower())
        reply, rest = _reply(lowered)
        terms, words = self._lexicon.split(rest)
        if known:
            terms, words = _speller(known).respell(terms, words)
        parsed, spoken = parse(terms, words, UNITS), words_in(lowered)
        terms = parsed.terms
        names = set() if plain.isupper() else self._terms(" ".join(_CAPITALISED.findall(plain))) - ARTICLES
        details = {term for term in terms if term[0].isalpha() and (term in names or term not in self._wording)}
        negators = [at for at, term in enumerate(terms) if term in NEGATORS]
        indifferent = any(not _INDIFFERENT.isdisjoint(terms[at + 1 : at + 5]) for at in negators)
        small_talk = not indifferent and _SMALL_TALK.issuperset(spoken) and not details & self._timely
        small_talk &= not plain.endswith("?") or bool(_PATTERNS["greeting"].search(lowered))
        courteous = bool(_WORDS["courtesies"].intersection(spoken)) and not _PATTERNS["request"].search(lowered)
        details -= {*terms} if small_talk else set()
        things = details - self._attributes
        negated = set() if small_talk else parsed.negated
        denials = sum(not negated.isdisjoint((at - 2, at + 1)) for at in negators)
        if small_talk and reply in ("", "ok"):
            reply = _implied_reply(lowered, spoken, courteous) or reply
        wants_attribute = details - things and _PATTERNS["wanting"].search(lowered)
        return SentenceFeatures(
            text=text,
            words=dict(zip(terms, words, strict=True)),
            details=details,
            needed=details | self._acts.intersection(terms),
            things=things,
            names=names & details,
            figures=list(_figures(parsed)),
            roles=set(_roles(parsed, things)),
            denied={terms[at] for at in negated},
            affirmed={term for at, term in enumerate(terms) if parsed.affirms(at)},
            denials=denials,
            leeway=len(negators) - denials + (not _WORDS["anything"].isdisjoint(words)),
            hedges=len(negators) > denials,
            indifferent=indifferent,
            reply=reply,
            small_talk=small_talk,
            courteous=courteous and _WORDS["choosing"].isdisjoint(spoken),
            enquires=bool(_PATTERNS["enquiry"].match(rest) or _PATTERNS["wondering"].search(rest)) and not small_talk,
            may_enquire=bool(_PATTERNS["may_enquire"].search(lowered) or wants_attribute),
            pointers=list(_pointers(terms, words, things, names)),
        )

    def form_faults(self, features: SentenceFeatures, said: str) -> Iterator[Fault]:
        words, lowered, said = words_in(features.text), _tidied(features.text).lower(), _tidied(said).lower()
        yield from form_faults(features.text, words, False, "user", said)
        if (match := _PATTERNS["assisting"].search(lowered)) and match[0] not in said:
            yield Fault("not_a_request", f'The description speaks as the assistant would ("{match[0]}").')
        if any(_reply(sentence)[0] for sentence in split_at_stops(lowered)):
            yield Fault("dangling", "The description keeps a reply that only makes sense in the dialogue.")
        if _SENTENCE_SIGNS.isdisjoint(words) or _reply(lowered)[1].startswith(_FOLLOW_UPS):
            yield Fault("dangling", "The description is a fragment, not a whole sentence.")

    def is_question(self, sentence: str) -> bool:
        return bool(_PATTERNS["question"].search(sentence.lower()))

    def is_open_question(self, sentence: str) -> bool:
        return bool(_PATTERNS["open_question"].search(sentence.lower()))

    def _terms(self, words: str) -> set[str]:
        return {term for word in words.split() for term in self._lexicon.terms(word)}


def _speller(known: Sequence[SentenceFeatures]) -> Speller:
    terms = {term for one in known for term in one.words}
    codes = {term for term in terms if not term.isalpha()}
    names = {name for one in known for name in one.names}
    return Speller([one.words.values() for one in known], terms, COMMON | codes if codes else COMMON, names)


def _tidied(text: str) -> str:
    text = " ".join(text.replace("\u2019", "'").split())
    for pattern, plainer in _REWRITES:
        text = pattern.sub(plainer, text)
    return text


def _reply(lowered: str) -> tuple[Reply, str]:
    """The yes or no that a text opens with, and the rest of it."""
    reply: Reply = ""
    rest = _without("filler", lowered)
    for opening in ("ok", "yes", "no"):
        if _PATTERNS[opening].match(rest):
            reply, rest = opening, _without("filler", _without(opening, rest).lstrip(" ,.!"))
    return reply, rest


def _implied_reply(lowered: str, spoken: list[str], courteous: bool) -> Reply:
    if _PATTERNS["declining"].search(lowered):
        return "no"
    approves = not _WORDS["accepting"].isdisjoint(spoken)
    is_about_it = not courteous and any(word.startswith(("that", "this", "it")) for word in spoken)
    return "yes" if _WORDS["choosing"].intersection(spoken) or (approves and is_about_it) else "ok" if approves else ""


def _without(opening: str, text: str) -> str:
    return text[match.end() :] if (match := _PATTERNS[opening].match(text)) else text


def _figures(parsed: ParsedText) -> Iterator[Figure]:
    terms, words = parsed.terms, parsed.words

    def figure(start: int, end: int, readings: set[str], unit: str = "", loose: bool = False) -> Figure:
        return Figure(parsed.quote(start, end), frozenset(readings), unit_of(unit), bound_at(parsed, start), loose)

    for time in parsed.times:
        yield figure(time.start, time.end, {f"{minutes} past midnight" for minutes in time.minutes}, "time")
    for number in parsed.numbers:
        # A bare number may answer "What time?".
        halves = (0, 12) if not number.unit and re.fullmatch("1?[0-9]|2[0-3]", number.value) else ()
        readings = {number.value, *(f"{(int(number.value) + half) % 24 * 60} past midnight" for half in halves)}
        is_pronoun = words[number.start] in ("one", "ones") and not number.unit
        is_pronoun &= number.end < len(terms) - 1 or not _WORDS["before_one"].union(ARTICLES).isdisjoint(words)
        yield figure(number.start, number.end, readings, number.unit, is_pronoun)
    for at, term in enumerate(terms):
        if term[0].isdigit() and term.endswith("th"):
            is_date = any(date.start <= at < date.end for date in parsed.dates)
            yield figure(at, at + 1, {term[:-2]}, "date", words[at].isalpha() and not is_date)
        elif term in ("a", "an", "singl", "solo"):
            unit = next((ahead for ahead in terms[at + 1 : at + 3] if ahead in UNITS), "")
            if unit or term == "solo":
                yield figure(at, at + 1, {"1"}, unit or PEOPLE, loose=True)


def _roles(parsed: ParsedText, things: set[str]) -> Iterator[tuple[str, str]]:
    yield from (("", term) for term in _JOURNEY_ENDS.intersection(parsed.terms))
    for at, term in enumerate(parsed.terms):
        if term in things and (role := role_at(parsed, (at, at + 1), "from")[0]):
            yield term, role


def _pointers(terms: list[str], words: list[str], things: set[str], names: set[str]) -> Iterator[str]:
    introduced = named = False
    padded = [".", ".", *words, ".", "."]
    for at, (term, word) in enumerate(zip(terms, words, strict=True)):
        bare, before, after = word.partition("'")[0], padded[at + 1], padded[at + 3]
        if bare in _WORDS["pronouns"]:
            points = not introduced and not _PATTERNS["empty_it"].match(" ".join(words[at : at + 6]))
        elif bare in _WORDS["demonstratives"]:
            points = before in _WORDS["before_demonstrative"] and after not in _WORDS["after_conjunction"]
            points &= not (bare == "this" and after in _WORDS["after_this"])
            points &= after in _WORDS["verbs"] or after not in words[max(at - 40, 0) : at]
            points |= after in PUNCTUATION
        elif word.rpartition(" ")[2] == "there":
            points = not named and _WORDS["be"].isdisjoint((before, after, padded[at + 4]))
        elif term == "same":
            points = "as" not in words[at : at + 8]
        elif word == "one" and not introduced and before in _WORDS["before_one"]:
            points = after not in UNITS and (after in COMMON or after in _WORDS["verbs"] or after.endswith("ing"))
        else:
            points = word in ("former", "latter")
        if points:
            yield word
        named |= term in names
        introduced |= named or (term in things and not ARTICLES.isdisjoint(padded[at : at + 2]))
