"""Reading an assistant's answers from a file or from rows: `toqb eval --predictions`."""

from collections import Counter
from collections.abc import Callable, Sequence

from toqb_ray.corpora.dialogue import bare
from toqb_ray.corpora.io.rows import Row, cell_text, read_rows
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.answers import (
    Answers,
    MissingAnswer,
    Prediction,
    from_calls,
    from_values,
    is_cut_off,
    plain_name,
)
from toqb_ray.evaluation.dataset import EvalSet, Question
from toqb_ray.tasks.row_index import RowIndex, RowKey

_COLUMNS = [("dialogue_id", "id"), ("slots", "tool_calls")]
_NO_ANSWER = MissingAnswer("its row has no answer")


def read_predictions(
    source: str | list[Row], sets: Sequence[EvalSet], track: bool, note: Callable[[str], None]
) -> tuple[Answers, int]:
    """Also returns how many rows match no query that is being scored. `track` says that turns are scored too."""
    path, rows = (source, read_rows(source, _COLUMNS)) if isinstance(source, str) else ("the predictions", source)
    queries = _ScoredQueries(sets)
    user_turns = {
        (own.name, id): [str(at) for at, turn in enumerate(dialogue.turns) if turn.speaker == "user"]
        for own in sets
        for id, dialogue in own.dialogues.items()
    }
    answers: Answers = {own.name: {} for own in sets}
    unmatched: list[str] = []
    has_queries = has_turns = False
    for number, row in enumerate(rows, 1):
        named, turn = RowKey.of(row), cell_text(row.get("turn"))
        if not (found := queries.named_by(named, cell_text(row.get("domain")))):
            unmatched.append(named.item or named.dialogue)
        if len(found) > len(dict(found)):
            raise UsageError(f"Row {number} of {path} fits several queries of {named.name}. Give `id` or `split`.")
        for name, question in found:
            has_queries, has_turns = has_queries or not turn, has_turns or bool(turn)
            if turn and track and turn not in (places := user_turns.get((name, question.id), [])):
                raise UsageError(
                    f"Row {number} of {path} has the turn {turn!r}, but the user's turns in {question.id} are "
                    f"{', '.join(places) or 'none'}. Turns count from 0, the system's too."
                )
            key, answer = f"{question.id}@{turn}" if turn else question.id, _answer_in(row)
            if turn and not track:
                unmatched.append(key)
            if answers[name].setdefault(key, answer) != answer:
                remedy = "Add a `domain` column" if len(found) > 1 else "Keep one"
                raise UsageError(f"Row {number} of {path} is a second, different answer for {key}. {remedy}.")
    if unmatched and _is_renumbered(rows, sets):
        raise UsageError(
            f"The ids in {path} count from 1, as those of a toqb-json or toqb-csv export do, and are not the output's. "
            "Answer an export with --format jsonl, and keep its `id`."
        )
    if not any(answers.values()):
        example = next(question.id for own in sets for question in own.queries)
        raise UsageError(f"No row of {path} names a query that is being scored. Their ids look like {example!r}.")
    if not has_queries:
        raise UsageError(f"Every row of {path} has a `turn`. Add rows with none, for the queries.")
    if track and not has_turns:
        raise UsageError(f"--dialogues needs rows with a `turn`, and {path} has none.")
    _check_readable(path, answers, sets)
    if unmatched:
        note(f"{len(unmatched):,} rows of {path} name no query that is being scored, such as {unmatched[0]!r}.")
    return answers, len(unmatched)


def _is_renumbered(rows: Sequence[Row], sets: Sequence[EvalSet]) -> bool:
    """Where dialogues have numbers for ids too, each answer would be held against another's gold."""
    numbers = Counter(str(number) for own in sets for number in range(1, len(own.queries) + 1))
    keys = [RowKey.of(row) for row in rows]
    return not any(key.dialogue for key in keys) and Counter(key.item for key in keys) == numbers


class _ScoredQueries:
    def __init__(self, sets: Sequence[EvalSet]) -> None:
        self._labels = {own.domain.label: own.name for own in sets}
        self._variants = {pair for own in sets for pair in own.other_variants}
        self._index = RowIndex[tuple[str, Question]]()
        for own in sets:
            for one in own.queries:
                self._index.add((own.name, one), {bare(one.id)}, {bare(one.dialogue_id)}, one.split, one.variant)

    def named_by(self, key: RowKey, domain: str) -> list[tuple[str, Question]]:
        """Each with its domain's name. The answer to a variant that is not scored is never the plain query's."""
        is_a_variant = (key.item, key.dialogue) in self._variants
        return [
            (name, question)
            for name, question in self._index.find(key)
            if name == self._labels.get(domain, domain) or not domain
            if question.id == key.item or not is_a_variant
        ]


def _answer_in(row: Row) -> Prediction | MissingAnswer | None:
    answer = _as_written(row)
    is_empty = isinstance(answer, Prediction) and not (answer.names or answer.slots)
    return _NO_ANSWER if is_empty and (row.get("error") or is_cut_off(row)) else answer


def _as_written(row: Row) -> Prediction | MissingAnswer | None:
    calls, slots = row.get("tool_calls"), row.get("slots")
    if calls.strip() if isinstance(calls, str) else calls is not None:
        return from_calls(calls)
    if slots not in (None, ""):
        return from_values(slots, row.get("intent"))
    # OpenAI writes null for no call. An empty cell says nothing.
    return Prediction(calls=()) if calls is None and "tool_calls" in row else _NO_ANSWER


def _check_readable(path: str, answers: Answers, sets: Sequence[EvalSet]) -> None:
    """A file in another layout would score nothing, and pass for a bad assistant."""
    readable = [answer for given in answers.values() for answer in given.values() if isinstance(answer, Prediction)]
    if not readable:
        raise UsageError(
            f'No answer in {path} can be read. `tool_calls` is JSON such as [{{"name": "book", "arguments": '
            '{"time": "15:00"}}], and `slots` such as {"time": "15:00"}.'
        )
    names = {name for answer in readable for name, _ in answer.slots}
    slot_names = [name for own in sets for name in own.slot_names]
    if names and set(map(plain_name, names)).isdisjoint(map(plain_name, slot_names)):
        raise UsageError(
            f"{path} has slots such as {min(names)!r}, and none of the gold's: {', '.join(slot_names[:12])}."
        )
