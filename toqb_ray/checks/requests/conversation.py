"""What the course of a dialogue shows: who said what, which offers were taken up, and what was taken back."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

from toqb_ray.checks.compiled import CompiledRules
from toqb_ray.checks.parsing.parser import ParsedText, parse, positions
from toqb_ray.checks.parsing.spans import Span
from toqb_ray.checks.text.english import COMMON, TURN, listed, spelled
from toqb_ray.checks.text.lexicon import words_in
from toqb_ray.checks.verdict import Evidence
from toqb_ray.corpora.dialogue import Dialogue, Speaker, Turn
from toqb_ray.language.sentences import split_at_stops

Change = Literal["added", "fallback", "corrected", "replaced"]
"""A new value joins the old ("also"), follows the system's failure, corrects it ("sorry, I meant"), or just follows."""
Uptake = Literal["accepted", "answered", "refused", "none"]
"""The user's reply to a system turn: a yes, another answer, a no, or `none` as the turn asked nothing."""

_CORRECTIONS, _ADDITIONS, _FAILURE_WORDS = listed("corrections"), listed("additions"), listed("setbacks")
_CORRECTING_PAIRS = {("make", "that"), ("no", ","), ("2th", "thought")}
_ASSENTS, _REFUSALS = spelled("assents"), spelled("refusals")
_ANYTHING_ELSE = re.compile(r"\b(?:any ?thing (?:else|more|further)|(?:help|assist)\w*(?: you)? (?:further|with any))")
_ASKS = re.compile(r"\b(?:please|(?:can|could|may|would|will) (?:i|you)|need your|^what)\b", re.I)
_GIVES_A_CODE = re.compile(r"\d|@")
_SHARE_OF_COMMON_WORDS = 0.3


class SpeakerText:
    """One speaker's turns, joined into one text so that they are parsed once."""

    def __init__(self, turns: Sequence[Turn], speaker: Speaker, rules: CompiledRules) -> None:
        self._all = turns
        self.turns = [at for at, turn in enumerate(turns) if turn.speaker == speaker]
        self.terms, self.words = rules.lexicon.split(
            TURN.join([turns[at].text.replace(TURN, " ") for at in self.turns])
        )
        self.vocabulary = frozenset(self.terms)
        self._breaks = positions(self.terms, TURN)

    def turn_at(self, position: int) -> int:
        return self.turns[bisect_left(self._breaks, position)]

    def span_of(self, turn: int) -> Span:
        nth = bisect_left(self.turns, turn)
        start = self._breaks[nth - 1] + 1 if 0 < nth <= len(self._breaks) else 0
        return start, self._breaks[nth] if nth < len(self._breaks) else len(self.terms)

    def terms_of(self, turn: int) -> list[str]:
        return self.terms[slice(*self.span_of(turn))]

    def evidence(self, span: Span) -> Evidence:
        """Where the turn's own text has these words. All of it, if they were spelled another way."""
        turn = self.turn_at(span[0])
        text, start, end = self._all[turn].text.lower(), 0, 0
        opening, (first, last) = self.span_of(turn)[0], span
        for at, word in enumerate(self.words[opening:last], opening):
            if (found := text.find(word, end, end + 40)) >= 0:
                start, end = (found if at <= first else start), found + len(word)
            elif at == first:
                return Evidence(turn, 0, len(self._all[turn].text))
        return Evidence(turn, start, end)


class ParsedConversation:
    def __init__(self, dialogue: Dialogue, rules: CompiledRules) -> None:
        self.id, self.turns, self.rules = dialogue.id, dialogue.turns, rules
        self.today = dialogue.today or rules.source.today
        self.user = SpeakerText(self.turns, "user", rules)
        self.last_user_turn = self.user.turns[-1] if self.user.turns else 0
        self._asked: dict[int, list[str]] = {}

    @cached_property
    def system(self) -> SpeakerText:
        return SpeakerText(self.turns, "system", self.rules)

    @cached_property
    def system_said(self) -> ParsedText:
        return parse(self.system.terms, self.system.words, self.rules.units)

    @cached_property
    def in_english(self) -> bool:
        """In another language the rules miss figures that are there, and so are sure of none."""
        words = [term for term in self.user.terms if term.isalpha()]
        return sum(term in COMMON for term in words) >= _SHARE_OF_COMMON_WORDS * len(words)

    def quote(self, evidence: Evidence) -> str:
        return self.turns[evidence.turn].text[evidence.start : evidence.end]

    def change(self, old: int, new: int) -> Change:
        """What a value in the turn `new` does to another of its kind in the turn `old`."""
        terms = self.user.terms_of(new)
        between = (self.system.terms_of(at) for at in range(old, new) if self.turns[at].speaker == "system")
        pairs = (pair for turn in between if not _FAILURE_WORDS.isdisjoint(turn) for pair in pairwise(turn))
        if any(one in _FAILURE_WORDS and two not in ("problem", "worri") for one, two in pairs):
            return "fallback"
        corrects = not _CORRECTIONS.isdisjoint(terms) or not _CORRECTING_PAIRS.isdisjoint(pairwise(terms))
        if not _ADDITIONS.isdisjoint(terms) or (old == new and not corrects):
            return "added"
        return "corrected" if corrects else "replaced"

    def uptake(self, turn: int) -> Uptake:
        """How the user took a turn of the system's."""
        if not (asks := self._questions(turn)):
            return "none"
        replies = self._replies(turn)
        reply = words_in("".join(replies[:1]))[:3]
        # A choice is taken up only in the user's own words, but "name or account ID?" may get an identifier.
        chooses = any(" or " in question for question in asks) and not any(map(_GIVES_A_CODE.search, replies))
        if chooses or _REFUSALS.intersection(reply[:1]):
            return "refused"
        return "accepted" if _ASSENTS.intersection(reply) and "but" not in reply else "answered"

    @cached_property
    def accepted(self) -> ParsedText:
        """The offers and read-backs that got a yes, and what the other questions asked for ("Account number?")."""
        return self.rules.parse("\n".join(self._accepted_texts()))

    def _accepted_texts(self) -> Iterator[str]:
        for turn in self.system.turns:
            if (uptake := self.uptake(turn)) == "accepted":
                yield self.turns[turn].text
            elif uptake == "answered":  # without the names and figures that they suggest
                yield from (re.sub(r" [A-Z\d]\S*[a-z\d]", "", question) for question in self._questions(turn))

    def _replies(self, turn: int) -> list[str]:
        return [one.text for one in self.turns[turn : turn + 6] if one.speaker == "user"][:3]

    def _questions(self, turn: int) -> list[str]:
        if turn not in self._asked:
            asked = [one for one in split_at_stops(self.turns[turn].text) if one.endswith("?") or _ASKS.search(one)]
            self._asked[turn] = [question for question in asked if not _ANYTHING_ELSE.search(question.lower())]
        return self._asked[turn]
