"""Is the text a whole request, made by the user in the first person?"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from toqb_ray.corpora.dialogue import Turn
from toqb_ray.verify.english import spelled
from toqb_ray.verify.verdict import Fault
from toqb_ray.verify.wording import is_pleasantry, sentences

_PERSON = r"(?:user|customer|client|caller|speaker|person|passenger|guest|traveler|traveller|man|woman)"
_WANTS = r"(?:(?:also|then|now) )?(?:want|need|would|'d|ask|request|order|book|plac|look|wish|requir|(?:is|are|was|were|'re) (?:\w+ing|interested))"
_START = r"(?:^|[.?!:\n] ?)"

# Each sign has the words without which it cannot match, so that most are never tried.
_SIGNS = [
    (frozenset(triggers.split()), re.compile(pattern), complaint)
    for triggers, pattern, complaint in (
        (
            ":",
            r"\b(?:user|system|assistant|customer|agent|human|ai|bot|speaker|dialogue|slots?) ?\d?\*{0,2}:",
            "has a speaker label",
        ),
        (
            "user user's customer customer's client caller speaker person passenger guest traveler traveller man woman",
            rf"(?:\b(?:the|this)|{_START}a?) ?{_PERSON}(?:'s (?:request|order)| {_WANTS}| (?:has|had|will|said)\b)",
            "speaks of the user in the third person",
        ),
        (
            "they he she they're they'd he'd she'd someone",
            rf"^(?:they|he|she|someone) ?{_WANTS}",
            "speaks of the user in the third person",
        ),
        (
            "you you're you'd you'll you've your",
            rf"{_START}(?:so,? )?you ?(?:{_WANTS}|(?:have|'ve) (?:book|order|request|ask)|(?:will|'ll) (?:be|arrive|leave))"
            r"|\b(?:pick(?:ing|s)?|drop(?:ping|s)?) you\b|\b(?:take|taking|takes|drive|get|bring|collect|book|help|assist) you\b"
            r"|\b(?:would|do) you (?:like|want|need)\b|\bfor you\b(?! to)|you're welcome"
            r"|\byour (?:\w+ )?(?:taxi|cab|ride|car|order|booking|reservation|table|destination|request|trip|pickup)\b",
            "speaks to the user, as the assistant would",
        ),
        (
            "booked reserved arranged confirmed placed scheduled successful complete completed",
            r"(?:^i(?: have|'ve) (?:successfully )?|\b(?:has|have) been (?:successfully )?)"
            r"(?:booked|reserved|arranged|confirmed|placed|scheduled)\b|\bbooking (?:is |was )?(?:complete|successful)",
            "reports a result, as the assistant would",
        ),
        (
            "cannot can't unable ai sorry",
            r"\bas an ai\b|\bi(?: cannot| can't|(?: am|'m) unable to) (?:help|assist|fulfil|comply|provide|summari|do that)",
            "is a refusal",
        ),
        (
            "dialogue conversation summary summarize summarized summarise utterance utterances here here's",
            r"\b(?:dialogue|conversation|summar[yi]\w*|utterances?)\b|^(?:\w+[,.!] )?here(?:'s| is| are) (?!my|what i|our)",
            "talks about the task instead of making the request",
        ),
        (
            "yes yeah yep yup nope no okay ok sure bye",
            rf"{_START}(?:yes|yeah|yep|yup|nope|no|okay|ok|sure)(?:,? (?:please|thanks|thank you))?(?:[.!]|$)"
            rf"|^(?:yes|yep|nope|no|sure),|(?<!good)(?<!good )(?<!good-)\bbye\b",
            "keeps a reply that only made sense in the dialogue",
        ),
    )
]
_TRIGGERS = frozenset(word for triggers, _, _ in _SIGNS for word in triggers)
_ASKING = spelled("asking")
_STATING = spelled("stating")
_DANGLING = spelled("dangling") | {",", ":", ";", "&"}
_LOOP = 5
_SHORTEST_TURN = 24


def voice_faults(query: str, words: list[str]) -> Iterator[Fault]:
    present = set(words)
    if triggered := _TRIGGERS & present:
        lowered = query.lower().replace("\u2019", "'")
        for triggers, pattern, complaint in _SIGNS:
            if not triggers.isdisjoint(triggered) and (match := pattern.search(lowered)):
                yield _fault(f'{complaint} ("{match[0].strip(".?!: ").strip()}")')
    if _ASKING.isdisjoint(present) and not _STATING.isdisjoint(present):
        yield _fault("describes something instead of asking for it")
    if len(words) - len(present) >= _LOOP - 1 and _loops(query, words):
        yield _fault("repeats itself")


def stops_short(query: str, words: list[str]) -> bool:
    return bool(words) and query[-1] not in ".?!" and (words[-1] in _DANGLING or query[-1] in "-(")


def _loops(query: str, words: list[str]) -> bool:
    long = [sentence.rstrip(".?!") for sentence in sentences(query.lower()) if sentence.count(" ") >= 3]
    if len(set(long)) < len(long):
        return True
    runs = list(zip(*(words[i:] for i in range(_LOOP)), strict=False))
    repeats = len(runs) - len(set(runs))
    if repeats * 5 > len(runs) * 2:
        return True
    # A phrase three times over with nothing between.
    return repeats > 0 and any(
        words[i : i + size] * 2 == words[i + size : i + 3 * size]
        for run, count in Counter(runs).most_common(1)
        for i in [runs.index(run)]
        for size in range(1, 12)
        if count > 1
    )


class Transcript:
    """Tells a query from turns of the dialogue pasted together."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        texts = [(turn.speaker, turn.text.strip().lower().rstrip(".?!")) for turn in turns]
        self._user = list(dict.fromkeys(text for speaker, text in texts if speaker == "user" and text))
        self._system = [
            text
            for speaker, text in texts
            if speaker == "system" and len(text) >= _SHORTEST_TURN and text not in self._user
        ]
        self._questions = {turn.text.strip().lower()[:-1] for turn in turns if turn.text.rstrip().endswith("?")}

    def faults(self, query: str) -> Iterator[Fault]:
        lowered = query.lower()
        for text in self._system:
            if text in lowered and (text in self._questions or " you" in text):
                yield _fault(f'copies a turn of the assistant ("{text[:60]}")')
                return
        copied = [text for text in self._user if text in lowered]
        pasted = len(copied) > 1 and sum(map(len, copied)) + 3 * len(copied) >= 0.9 * len(query)
        if pasted and (len(copied) > 2 or any(map(is_pleasantry, copied))):
            yield _fault("is the user's turns pasted together, not one request")


def _fault(complaint: str) -> Fault:
    return Fault("not_a_request", f"The query {complaint}.")
