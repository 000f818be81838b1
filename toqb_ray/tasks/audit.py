"""Judging queries that came from anywhere against their source dialogues."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from toqb_ray.corpora.dialogue import Dialogue, Record
from toqb_ray.corpora.rows import Row
from toqb_ray.tasks.summarise import Summarise, item_id
from toqb_ray.verify.verdict import Fault, Verdict
from toqb_ray.verify.verifier import Checklist

COLUMNS = [("dialogue_id", "conversation_id", "id"), ("query",)]


def named_dialogue(row: Row) -> str:
    return next((str(row[column]).strip() for column in COLUMNS[0] if row.get(column) is not None), "")


def audit(task: Summarise, records: Iterable[Record], rows: Sequence[Row]) -> Iterator[Verdict]:
    """A verdict for each row, in order. A row whose dialogue cannot be told has the fault `unjudged`."""
    wanted = {_bare(named_dialogue(row)) for row in rows}
    sources: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        for name in wanted & {_bare(record.id), _bare(item_id(record))}:
            sources[name].append(record)
    checklists: dict[tuple[str, str], Checklist | str] = {}
    for row in rows:
        name, split, query = named_dialogue(row), str(row.get("split") or ""), row.get("query")
        if (name, split) not in checklists:
            source = _source(task, name, [one for one in sources[_bare(name)] if not split or one.split in (split, "")])
            checklists[name, split] = task.verifier.prepare(source) if isinstance(source, Dialogue) else source
        checklist = checklists[name, split] if isinstance(query, str) else "The row has no query."
        if isinstance(checklist, str):
            yield Verdict(str(query or ""), (Fault("unjudged", checklist),))
        else:
            yield checklist.check(str(query))


def _source(task: Summarise, name: str, records: list[Record]) -> Dialogue | str:
    records = [record for record in records if task.domain.select.takes(record.services)] or records
    dialogues = {tuple(turn.text for turn in one.turns): one for one in reversed(records) if isinstance(one, Dialogue)}
    if len(dialogues) == 1:
        return next(iter(dialogues.values()))
    if dialogues:
        return f"{len(dialogues)} dialogues have the id {name}. Add a `split` column, or narrow --input."
    return f"The dialogue {name} is a malformed record." if records else f"The input has no dialogue {name!r}."


def _bare(name: str) -> str:
    """MultiWOZ's ids are file names, and are as often quoted without the ending."""
    return name.removesuffix(".json")
