"""Is the text a whole request, in the user's own voice, that could open a conversation?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from toqb_ray.checks.text.datafiles import read_data
from toqb_ray.checks.text.english import spelled
from toqb_ray.checks.text.pleasantries import PLEASANTRIES, is_pleasantry
from toqb_ray.checks.verdict import Fault, FaultKind
from toqb_ray.corpora.dialogue import Turn
from toqb_ray.language.sentences import split_at_stops

Voice = Literal["request", "user", "any"]

_DATA = read_data("form.toml")


def _compiled(pattern: str) -> re.Pattern[str]:
    for name, part in _DATA["parts"].items():
        pattern = pattern.replace(name, part)
    return re.compile("".join(pattern.split()).replace("_", " "))


class _FormRule(Struct, frozen=True):
    complaint: str
    words: frozenset[str]
    pattern: re.Pattern[str]
    kind: FaultKind = "not_a_request"
    of: Voice = "user"
    doubtful: bool = False


_RULES = [
    _FormRule(**rule | {"words": frozenset(rule["words"].split()), "pattern": _compiled(rule["pattern"])})
    for rule in _DATA["rules"]
]
_APPLYING = {"request": ("request", "user", "any"), "user": ("user", "any"), "any": ("any",)}
_TRIGGERS = frozenset(word for rule in _RULES for word in rule.words)
_ASKING = spelled("asking")
_IMPERATIVES = spelled("imperatives")
_STATING = spelled("stating")
_DANGLING = spelled("dangling") | {",", ":", ";", "&"}
_PARTICLES = ("in", "on", "for", "with", "at", "after", "before", "like", "want", "need", "that", "is", "are")
"""A sentence may end on one of these: "I can't log in"."""
_LOOP = 5
"""Repetition is measured in runs of this many words."""
_MAX_REPEATED = 0.4
_QUESTION_WORDS = ("what ", "when ", "where ", "which ", "how ", "is ", "anything ")
_SHORTEST_TURN = 24


def form_faults(
    query: str, words: list[str], cut_off: bool, voice: Voice = "request", said: str = ""
) -> Iterator[Fault]:
    """`said` is what the user said, in lower case."""
    present = set(words)
    if cut_off or stops_short(query, words):
        yield Fault("cut_off", "The query stops before its end.", cut_off or words[-1] not in _PARTICLES)
    if present <= PLEASANTRIES and (voice != "any" or not query):
        yield _fault("asks for nothing" if query else "is empty")
        return
    if triggered := _TRIGGERS & present:
        lowered = query.lower().replace("\u2019", "'")
        for rule in _RULES:
            if rule.of in _APPLYING[voice] and rule.words & triggered and (match := rule.pattern.search(lowered)):
                found = match[0].strip(".?!: \n")
                if rule.of != "user" or found not in said:
                    yield Fault(rule.kind, f'The query {rule.complaint} ("{found}").', not rule.doubtful)
    if voice == "request" and _ASKING.isdisjoint(present) and _STATING & present and words[0] not in _IMPERATIVES:
        yield _fault("describes something instead of asking for it", certain=False)


def stops_short(query: str, words: list[str]) -> bool:
    return bool(words) and query[-1] not in ".?!" and (words[-1] in _DANGLING or query[-1] in "-(")


def loops(query: str, words: list[str]) -> bool:
    if len(words) - len(set(words)) < _LOOP - 1:
        return False
    long = [sentence.rstrip(".?!") for sentence in split_at_stops(query.lower()) if sentence.count(" ") >= 3]
    if len(set(long)) < len(long):
        return True
    runs = list(zip(*(words[i:] for i in range(_LOOP)), strict=False))
    repeats = len(runs) - len(set(runs))
    if not repeats or repeats > _MAX_REPEATED * len(runs):
        return repeats > 0
    start = runs.index(Counter(runs).most_common(1)[0][0])
    phrases = (words[start : start + size] for size in range(1, 3 * _LOOP))
    return any(phrase * 3 == words[start : start + 3 * len(phrase)] for phrase in phrases)


class Transcript:
    """Tells a query from turns of the dialogue pasted together."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.said = " ".join(turn.text for turn in turns if turn.speaker == "user").lower().replace("\u2019", "'")
        texts = [(turn.speaker, turn.text.strip().lower().rstrip(".?!")) for turn in turns]
        self._user = list(dict.fromkeys(text for speaker, text in texts if speaker == "user" and text))
        self._system = [
            text
            for speaker, text in texts
            if speaker == "system" and len(text) >= _SHORTEST_TURN and text not in self._user
        ]

    def faults(self, query: str, words: list[str]) -> Iterator[Fault]:
        if loops(query, words):
            yield _fault("repeats itself", certain=False)
        lowered = query.lower()
        for text in self._system:
            if text in lowered and (" you" in text or text.startswith(_QUESTION_WORDS)):
                yield _fault(f'copies a turn of the assistant ("{text[:60]}")', certain=False)
                return
        copied = [text for text in self._user if text in lowered]
        pasted = len(copied) > 1 and sum(map(len, copied)) + 3 * len(copied) >= 0.9 * len(query)
        if pasted and (len(copied) > 2 or any(map(is_pleasantry, copied))):
            yield _fault("is the user's turns pasted together, not one request")


def _fault(complaint: str, certain: bool = True) -> Fault:
    return Fault("not_a_request", f"The query {complaint}.", certain)
