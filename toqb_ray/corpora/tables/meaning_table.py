"""Tables with a row a meaning, or a row for each of its reference texts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath

import msgspec

from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record
from toqb_ray.corpora.io import content, groups
from toqb_ray.corpora.io.content import NotACorpus, blocks
from toqb_ray.corpora.io.rows import NumberedCells, column_name, has_columns
from toqb_ray.corpora.layout import Layout
from toqb_ray.corpora.malformed import id_by_place, skip_reason
from toqb_ray.corpora.meanings import parse_meaning
from toqb_ray.corpora.parts import SPLITS, FileLabel, FilePart, label_of
from toqb_ray.errors import UsageError

_MEANING = ("mr", "meaning_representation", "triples")
_ID = ("dialogue_id", "meaning_id", "id", "gem_id")
_SPLIT = ("split", "data_split")
_REFERENCE = ("ref", "reference", "target", "refs", "references")
_SPLIT_IN_NAME = re.compile(rf"(?<![a-z])({'|'.join(SPLITS)})(?:set)?(?![a-z])")

MEANING_COLUMNS = [_MEANING]
MAX_CHARACTERS = 10_000

_MeaningRows = tuple[str, str, str, list[tuple[int, str | None]]]
"""The meaning, id and split that consecutive rows share, and each row's number and reference."""


def holds_meanings(headings: Iterable[str]) -> bool:
    return has_columns(headings, MEANING_COLUMNS)


def meaning_parts(
    path: str, unit: str, headings: Sequence[str], rows: NumberedCells, layout: Layout
) -> Iterator[FilePart]:
    """Only neighbours are joined, so that references keep the file's order."""
    names = list(map(column_name, headings))
    *shared, reference = (
        next((names.index(name) for name in choices if name in names), -1)
        for choices in (_MEANING, _ID, _SPLIT, _REFERENCE)
    )
    pick = itemgetter(*shared)  # an absent column is -1, which picks the empty cell that is added below
    runs = (
        (*key, _references(path, ((number, cells[reference] if reference >= 0 else None) for number, cells in run)))
        for key, run in groupby(rows, lambda row: pick([*row[1], ""]))
    )
    some = None
    for some in blocks(runs, lambda run: len(run[0]) + sum(map(_size, run[3])), groups.DIALOGUES_A_PART):
        data = msgspec.msgpack.encode(some)
        yield FilePart("meanings", partial(_read_meanings, data, unit, label_of(path)), len(data), layout)
    if not some:
        raise NotACorpus(f"{path} holds no meanings: it has no rows.", headings=headings)


def _references(path: str, rows: Iterable[tuple[int, str | None]]) -> list[tuple[int, str | None]]:
    kept, size = [], 0
    for row in rows:
        kept.append(row)
        if (size := size + _size(row)) > content.MAX_RECORD_BYTES:
            raise UsageError(
                f"The rows of one meaning in {path} are over the limit of {content.MAX_RECORD_BYTES >> 20} MiB."
            )
    return kept


def _size(row: tuple[int, str | None]) -> int:
    return groups.ROW_BYTES + len(row[1] or "")


def _read_meanings(part: bytes, unit: str, file: FileLabel) -> Iterator[Record]:
    named = _SPLIT_IN_NAME.findall(PurePosixPath(file.name).stem.lower())
    for text, name, stated_split, rows in msgspec.msgpack.decode(part, type=list[_MeaningRows]):
        split = stated_split.lower() or (named[-1] if named else file.split)
        try:
            if len(text) > MAX_CHARACTERS:
                raise ValueError(f"over the limit of {MAX_CHARACTERS:,} characters a meaning")
            meaning = parse_meaning(text)
        except ValueError as error:
            for number, _ in rows:
                reason = skip_reason(error, f"{unit.lower()} {number} of {file.name}")
                yield Malformed(name or id_by_place(number, file), reason, (), split)
        else:
            references = tuple(text for _, cell in rows if cell is not None for text in _texts(cell))
            yield Dialogue(name or meaning.id, meaning.turns, (), split, references)


def _texts(cell: str) -> list[str]:
    if cell.startswith("["):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(cell, type=list[str])
    return [cell]
