"""Anyone's answers, from a file."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from toqb_ray.corpora.dialogue import bare
from toqb_ray.corpora.io.rows import read_rows
from toqb_ray.corpora.tables.turn_table import cell_text
from toqb_ray.errors import UsageError
from toqb_ray.evaluation.answers import Prediction, from_values, plain_name
from toqb_ray.evaluation.exam import Exam, Question

Predictions = dict[str, dict[str, Prediction | None]]
"""By domain, then by a question's key. None is an answer that cannot be read."""


def read_predictions(path: str, exams: Sequence[Exam], track: bool, note: Callable[[str], None]) -> Predictions:
    by_id: dict[str, list[tuple[str, Question]]] = defaultdict(list)
    by_dialogue: dict[str, list[tuple[str, Question]]] = defaultdict(list)
    for exam in exams:
        for question in exam.queries:
            by_id[bare(question.id)].append((exam.domain.name, question))
            by_dialogue[bare(question.dialogue_id)].append((exam.domain.name, question))
    user_turns = {
        (exam.domain.name, question.id): [str(at) for at, turn in enumerate(dialogue.turns) if turn.speaker == "user"]
        for exam in exams
        for question, dialogue in zip(exam.queries, exam.dialogues, strict=False)
    }
    answers: Predictions = {exam.domain.name: {} for exam in exams}
    labels = {exam.domain.label: exam.domain.name for exam in exams}
    strays, of_turns = [], set()
    for number, row in enumerate(read_rows(path, [("dialogue_id", "id"), ("slots",)]), 1):
        item, dialogue, domain, split, turn = (
            cell_text(row.get(name)) for name in ("id", "dialogue_id", "domain", "split", "turn")
        )
        # An `id` beside a `dialogue_id` may be the file's own numbering.
        found = [one for one in by_id.get(bare(item), ()) if bare(dialogue) in ("", bare(one[1].dialogue_id))]
        found = [
            (name, question)
            for name, question in found or by_dialogue.get(bare(dialogue or item), [])
            if name == labels.get(domain, domain) or not domain
            if split in ("", question.split) or not question.split
        ]
        if not found:
            strays.append(item or dialogue)
        if len(found) > len(dict(found)):
            raise UsageError(
                f"Row {number} of {path} fits several queries of {dialogue or item}. Give `id` or `split`."
            )
        for name, question in found:
            of_turns.add(bool(turn))
            if turn and turn not in (places := user_turns.get((name, question.id), [])):
                raise UsageError(
                    f"Row {number} of {path} has the turn {turn!r}, but the user's turns in {question.id} are "
                    f"{', '.join(places) or 'none'}. Turns count from 0, the system's too."
                )
            key, answer = (
                f"{question.id}@{turn}" if turn else question.id,
                from_values(row.get("slots"), row.get("intent")),
            )
            if answers[name].setdefault(key, answer) != answer:
                remedy = "Add a `domain` column" if len(found) > 1 else "Keep one"
                raise UsageError(f"Row {number} of {path} is a second, different answer for {key}. {remedy}.")
    if not any(answers.values()):
        example = next(question.id for exam in exams for question in exam.queries)
        raise UsageError(f"No row of {path} names a query that is being scored. Their ids look like {example!r}.")
    if False not in of_turns:
        raise UsageError(f"Every row of {path} has a `turn`. Add rows with none, for the queries.")
    if track and True not in of_turns:
        raise UsageError(f"--dialogues needs rows with a `turn`, and {path} has none.")
    _check_readable(path, answers, exams)
    if strays:
        note(f"{len(strays):,} rows of {path} name no query that is being scored, such as {strays[0]!r}.")
    return answers


def _check_readable(path: str, answers: Predictions, exams: Sequence[Exam]) -> None:
    """A file in another layout would score nothing, and pass for a bad assistant."""
    readable = [answer for given in answers.values() for answer in given.values() if answer]
    if not readable:
        raise UsageError(f'No `slots` in {path} can be read. Each is a JSON object, such as {{"time": "15:00"}}.')
    names = {name for answer in readable for name, _ in answer.slots}
    menu = [name for exam in exams for name in exam.menu]
    if names and set(map(plain_name, names)).isdisjoint(map(plain_name, menu)):
        raise UsageError(f"{path} has slots such as {min(names)!r}, and none of the gold's: {', '.join(menu[:12])}.")
