"""From the paths that a user gives to records, with each file's format found from its content."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

import msgspec
from msgspec import Raw, Struct

from toqb_ray.corpora import schema_guided, taskmaster
from toqb_ray.corpora.content import as_text, check_size, parse_json, read_content
from toqb_ray.corpora.dialogue import Dialogue, Malformed, Record
from toqb_ray.errors import UsageError
from toqb_ray.store.locations import expand

MAX_RECORD_BYTES = 4 * 2**20

_Reader = Callable[[Raw, str], Dialogue]
_READERS: dict[frozenset[str], _Reader] = {
    schema_guided.KEYS: schema_guided.read,
    taskmaster.KEYS: taskmaster.read,
}
_SIDE_FILES = {"schema.json", "dialog_acts.json"}
_SPLITS = {"train", "dev", "val", "valid", "validation", "test"}


class NotACorpus(UsageError):
    """Valid JSON that holds no dialogues, such as an ontology lying beside them."""


class InputFile(Struct, frozen=True):
    path: str
    size: int
    named: bool
    """Whether the user named this very file, and not a folder or a pattern that holds it."""


class _Outline(Struct):
    """What can still be said of a record that does not read as a dialogue."""

    dialogue_id: str | int | None = None
    conversation_id: str | int | None = None
    services: tuple[str, ...] = ()


def find_files(paths: Iterable[str]) -> list[InputFile]:
    files: dict[str, InputFile] = {}
    for path in paths:
        found = [InputFile(*match) for match in expand(path)]
        wanted = [file for file in found if file.named or _may_hold_dialogues(file.path)]
        if not wanted:
            what = "holds no .json or .json.gz file" if found else "matches no file"
            raise UsageError(f"The input {path} {what}. Give a corpus file, a folder, a glob or s3://…")
        for file in wanted:
            check_size(file.path, file.size)
            files[file.path] = file
    return list(files.values())


def read_file(path: str) -> list[Record]:
    raws = _split_records(path)
    reader = next(filter(None, map(_reader_for, raws)), None)
    if reader is None:
        raise NotACorpus(f"{path} holds no dialogues in the layout of MultiWOZ 2.2, SGD or Taskmaster-2.")
    folder = PurePosixPath(path).parent.name.lower()
    records = list(_read_records(reader, raws, PurePosixPath(path).name, folder if folder in _SPLITS else ""))
    return taskmaster.share_service(records) if reader is taskmaster.read else records


def read_all(paths: Iterable[str]) -> Iterator[Record]:
    for file in find_files(paths):
        try:
            yield from read_file(file.path)
        except NotACorpus:
            if file.named:
                raise


def _may_hold_dialogues(path: str) -> bool:
    name = PurePosixPath(path).name.lower().removesuffix(".gz")
    return name.endswith(".json") and name not in _SIDE_FILES and not name.startswith(".")


def _split_records(path: str) -> list[Raw]:
    text = as_text(path, read_content(path))
    return list(parse_json(path, text, list[Raw])) if re.match(r"\s*\[", text) else [parse_json(path, text, Raw)]


def _reader_for(raw: Raw) -> _Reader | None:
    try:
        keys = msgspec.json.decode(raw, type=dict[str, Raw]).keys()
    except msgspec.ValidationError:
        return None
    return next((reader for needed, reader in _READERS.items() if needed <= keys), None)


def _read_records(reader: _Reader, raws: list[Raw], file_name: str, split: str) -> Iterator[Record]:
    for number, raw in enumerate(raws, 1):
        try:
            if len(raw) > MAX_RECORD_BYTES:
                raise ValueError(f"over the limit of {MAX_RECORD_BYTES >> 20} MiB a record")
            yield reader(raw, split)
        except (msgspec.DecodeError, ValueError) as error:
            try:
                outline = msgspec.json.decode(raw, type=_Outline)
            except msgspec.DecodeError:
                outline = _Outline()
            name = outline.dialogue_id or outline.conversation_id or f"{file_name}#{number}"
            reason = f"malformed record: {error} (record {number} of {file_name})"
            yield Malformed(str(name), reason, outline.services, split)
