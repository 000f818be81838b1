"""Japanese sentences as the checks of a description see them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import get_args

from toqb_ray.checks.parsing.roles import Bound
from toqb_ray.checks.rules import Rules
from toqb_ray.checks.text.datafiles import read_data
from toqb_ray.checks.utterances.features import Figure, Reply, SentenceFeatures
from toqb_ray.checks.verdict import Fault
from toqb_ray.language.japanese import Morpheme, morphemes
from toqb_ray.language.script import normalised

_DATA = read_data("utterances/japanese.toml")
_WORDS = {name: frozenset(words.split()) for name, words in _DATA.items() if isinstance(words, str)}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _DATA["patterns"].items()}
_UNITS = {word: unit for unit, words in _DATA["units"].items() for word in words.split()}
_NUMERAL, _NOUN, _NAME = "名詞-数詞", "名詞", "名詞-固有名詞"
_CONTENT = (_NOUN, "動詞", "形容詞", "形状詞-一般")
# The dictionary holds these as words, not as a number and its unit.
_COUNTED = {"一人": ("1", "人"), "二人": ("2", "人"), "一日": ("1", "日"), "二十歳": ("20", "歳"), "一晩": ("1", "泊")}


class JapaneseReader:
    def __init__(self, rules: Rules) -> None:
        aliases = {**_DATA["aliases"], **rules.aliases}
        self._meanings = {normalised(said): meant for meant, variants in aliases.items() for said in variants}
        self._aliases = re.compile("|".join(map(re.escape, sorted(self._meanings, key=len, reverse=True))) or "(?!)")
        self._wording = _WORDS["wording"] | {one.lemma for word in rules.vocabulary for one in morphemes(word)}

    def read(self, text: str, known: Sequence[SentenceFeatures] = ()) -> SentenceFeatures:
        plain = self._aliases.sub(lambda match: self._meanings[match[0]], normalised(text))
        parts = morphemes(_PATTERNS["idioms"].sub("、", plain))
        content = [one for one in parts if one.kind.startswith(_CONTENT) and not _is_figure(one)]
        counters = {b.lemma for a, b in pairwise(parts) if _is_figure(a) and _is_counter(b)}
        substantive = [one for one in content if one.lemma not in self._wording and one.lemma not in counters]
        # Where one word ends and the next begins depends on its neighbours.
        source = " ".join(one.text for one in known)
        details = {one.lemma for one in substantive}
        respelled = {one.lemma for one in substantive if one.text in source and len(one.text) > 1}
        figures, (denied, affirmed) = list(_figures(parts)), _polarity(parts)
        small_talk = not figures and not denied and all(one.lemma in _WORDS["small_talk"] for one in content)
        reply: Reply = "yes" if _PATTERNS["yes"].match(plain) else "no" if _PATTERNS["no"].match(plain) else ""
        courteous = bool(_PATTERNS["courtesies"].search(plain))
        return SentenceFeatures(
            text=plain,
            words={one.lemma: one.text for one in parts}
            | {term: word for one in known for term, word in one.words.items() if len(word) > 1 and word in plain},
            details=set() if small_talk else details - respelled.difference(*(one.words for one in known)),
            needed=set() if small_talk else {one.lemma for one in substantive if one.kind.startswith(_NOUN)},
            things=set() if small_talk else details,
            names={one.lemma for one in parts if one.kind.startswith(_NAME)},
            figures=figures,
            roles=set(),
            denied=denied,
            affirmed=affirmed,
            denials=sum(one.lemma in _WORDS["negators"] for one in parts),
            leeway=len(_PATTERNS["anything"].findall(plain)),
            hedges=False,
            indifferent=bool(_PATTERNS["declines"].search(plain)),
            reply=reply or ("ok" if small_talk and _PATTERNS["accepting"].search(plain) else ""),
            small_talk=small_talk,
            courteous=courteous,
            enquires=bool(_PATTERNS["enquiry"].search(plain)) and not small_talk,
            may_enquire=bool(_PATTERNS["may_enquire"].search(plain)),
            pointers=list(_pointers(parts, details)),
        )

    def form_faults(self, features: SentenceFeatures, said: str) -> Iterator[Fault]:
        if (match := _PATTERNS["assistant"].search(features.text)) and match[0] not in said:
            yield Fault("not_a_request", f'The description is not in the voice of the user ("{match[0]}").')
        if match := re.match("(?:はい|いいえ|いえ|ええ)[、。,!]", features.text):
            yield Fault("dangling", f'"{match[0][:-1]}" only makes sense in the dialogue.')
        if features.text.endswith(("、", "を", "の", "に", "は")):
            yield Fault("cut_off", "The description stops in the middle of a sentence.", features.text[-1] in "、を")

    def is_question(self, sentence: str) -> bool:
        return sentence.endswith(("?", "か。", "か"))

    def is_open_question(self, sentence: str) -> bool:
        return bool(_PATTERNS["open_question"].search(sentence))


def _is_figure(part: Morpheme) -> bool:
    return part.lemma in _COUNTED or (part.kind.startswith(_NUMERAL) and part.lemma[0].isdigit())


def _is_counter(part: Morpheme) -> bool:
    return "助数詞" in part.kind or part.kind.startswith("接尾辞") or part.lemma in _UNITS


def _figures(parts: list[Morpheme]) -> Iterator[Figure]:
    for at, part in enumerate(parts):
        if _is_figure(part):
            ahead = parts[at + 1 : at + 4]
            counter = ahead[0].text if ahead and _is_counter(ahead[0]) and part.lemma not in _COUNTED else ""
            value, unit = _COUNTED.get(part.lemma) or (part.lemma, _UNITS.get(counter, counter))
            cues = {one.lemma for one in ahead[: 1 + bool(counter)]}
            bound = next((bound for bound in get_args(Bound) if cues & _WORDS[bound]), None)
            yield Figure(part.text + counter, frozenset([value]), unit, bound)


def _polarity(parts: list[Morpheme]) -> tuple[set[str], set[str]]:
    """A negator denies the last content word before it. A clause with none affirms all of its words."""
    denied: set[str] = set()
    affirmed: set[str] = set()
    for _, group in groupby(parts, _ends_clause):
        clause, head = list(group), "無い"
        for part in clause:
            if part.lemma in _WORDS["negators"]:
                denied.add(head)
            elif part.kind.startswith(_CONTENT) and part.lemma not in _WORDS["light"]:
                head = part.lemma
        if _WORDS["negators"].isdisjoint(part.lemma for part in clause):
            affirmed.update(part.lemma for part in clause)
    return denied, affirmed


def _ends_clause(part: Morpheme) -> bool:
    return part.kind.startswith("補助記号-句点") or ("接続助詞" in part.kind and part.lemma in _WORDS["conjunctions"])


def _pointers(parts: list[Morpheme], things: set[str]) -> Iterator[str]:
    for part in parts:
        if part.lemma in things:
            return
        if part.lemma in _WORDS["pointers"]:
            yield part.text
