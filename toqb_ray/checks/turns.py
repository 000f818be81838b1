"""One speaker's turns, read as one text."""

from bisect import bisect_left
from collections.abc import Sequence

from toqb_ray.checks.english import TURN
from toqb_ray.checks.profile import Profile
from toqb_ray.corpora.dialogue import Speaker, Turn


class Speech:
    def __init__(self, turns: Sequence[Turn], speaker: Speaker, profile: Profile) -> None:
        self.turns = [i for i, turn in enumerate(turns) if turn.speaker == speaker]
        text = TURN.join([turns[i].text.replace(TURN, " ") for i in self.turns])
        self.terms, self.words = profile.lexicon.split(text)
        self._breaks = [i for i, term in enumerate(self.terms) if term == TURN]

    def turn_at(self, position: int) -> int:
        """The index, in the dialogue, of the turn that a position lies in."""
        return self.turns[bisect_left(self._breaks, position)]

    def span_of(self, turn: int) -> tuple[int, int]:
        nth = bisect_left(self.turns, turn)
        start = self._breaks[nth - 1] + 1 if 0 < nth <= len(self._breaks) else 0
        return start, self._breaks[nth] if nth < len(self._breaks) else len(self.terms)

    def terms_of(self, turn: int) -> list[str]:
        start, end = self.span_of(turn)
        return self.terms[start:end]
