"""Finds, among calls that name no session, those whose conversation another continues.

They cannot be grouped and joined as a session is: one "Hi" opens many customers' chats, and a chat may branch. So each
is looked up by a running hash of its turns. One that is continued is left out, and hands on its tool calls.

- What the user said decides whether it is continued, since an answer may have been regenerated or tidied.
- The answer decides whose calls they are. Where it cannot, nobody gets them, since they may be another customer's.
- Hashes differ between processes, so only a `Revision` leaves this one.
"""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from toqb_ray.corpora.io.json_paths import first_text, paths
from toqb_ray.corpora.logs.blocks import Call
from toqb_ray.corpora.logs.sessions import MessageThread, calls_on_user_turns

Revision = list[bytes] | None
"""None for a thread that is continued. Else the calls that other records give each user turn, as JSON Lines."""

_Exchange = tuple[int, int]
"""The hashes of a conversation up to a turn of the user's, and up to the end of its answer."""

_USER = (*paths("user_id user"), "request.user", "body.user")
_encode_calls = msgspec.json.Encoder().encode_lines
_decode_calls = msgspec.json.Decoder(Call).decode_lines


class ContinuationIndex:
    def __init__(self) -> None:
        self._last: dict[int, list[_Exchange]] = {}
        """By group, the last exchange of each of its threads."""
        self._before: dict[int, _Exchange] = {}
        """By a turn of the user's, the exchange before it."""
        self._followed_by_any: set[int] = set()
        self._followed_by_user: set[int] = set()
        self._calls: dict[int, bytes | None] = {}
        """By the end of an exchange. None where records disagree."""
        self._calls_of_any_answer: dict[int, bytes | None] = {}
        """The same, by a turn of the user's that was answered in words."""

    def add(self, group: int, threads: Iterable[MessageThread]) -> None:
        self._last[group] = list(map(self._add_thread, threads))

    def count_continued(self) -> int:
        return sum(self._is_continued(*last) for threads in self._last.values() for last in threads)

    def revisions(self, groups: Iterable[int]) -> dict[int, list[Revision]]:
        return {group: [self._revision(*last) for last in self._last[group]] for group in groups if group in self._last}

    def _add_thread(self, thread: MessageThread) -> _Exchange:
        if not (turns := calls_on_user_turns(thread.steps)):
            return 0, 0
        asked, said = 0, hash((first_text(thread.record, _USER),))
        calls: tuple[Call, ...] = ()
        for turn in turns:
            self._followed_by_any.add(before := said)
            said = hash((before, turn.side, turn.text))
            if turn.side == "user":
                if asked:
                    self._followed_by_user.add(asked)
                    self._before[said] = asked, before
                if calls:  # a history with none may only have left them out
                    self._add_calls(asked, before, calls)
                asked, calls = said, turn.calls
        self._add_calls(asked, said, calls)
        return asked, said

    def _add_calls(self, asked: int, said: int, calls: Sequence[Call]) -> None:
        made = _encode_calls(calls)
        self._calls[said] = _agreed(self._calls.get(said, b""), made)
        if made and said != asked:
            self._calls_of_any_answer[asked] = _agreed(self._calls_of_any_answer.get(asked, b""), made)

    def _is_continued(self, asked: int, said: int) -> bool:
        return asked in self._followed_by_user or said in self._followed_by_any

    def _revision(self, asked: int, said: int) -> Revision:
        if self._is_continued(asked, said):
            return None
        calls = [self._unanswered_calls(asked)]
        while asked in self._before:
            asked, said = self._before[asked]
            # No record ends on an answer that was tidied before it went into the history.
            made = self._calls.get(said, self._calls_of_any_answer.get(asked, b""))
            calls.append(b"" if made is None else made or self._unanswered_calls(asked))
        return calls[::-1] if any(calls) else []

    def _unanswered_calls(self, asked: int) -> bytes:
        """Those of a record that has no answer in words, unless an answer shows that the calls here go with it."""
        return b"" if asked in self._calls_of_any_answer else self._calls.get(asked) or b""


def revised(thread: MessageThread, calls: Sequence[bytes]) -> MessageThread:
    """A turn that has calls of its own keeps just those."""
    if not calls:
        return thread
    turns = calls_on_user_turns(thread.steps)
    for turn, made in zip((one for one in turns if one.side == "user"), calls, strict=True):
        turn.calls = turn.calls or tuple(_decode_calls(made))
    return replace(thread, steps=turns)


def _agreed(known: bytes | None, made: bytes) -> bytes | None:
    """The longer, if it begins with the other, as it does from one call of a turn to the next."""
    if known is not None and (known.startswith(made) or made.startswith(known)):
        return max(known, made, key=len)
    return None
