"""From the paths that a user gives to records, with each file's format found from its content."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from toqb_ray.corpora import plugins
from toqb_ray.corpora.detection import split_file
from toqb_ray.corpora.dialogue import Record
from toqb_ray.corpora.formats import asdc
from toqb_ray.corpora.io import content
from toqb_ray.corpora.io.content import NotACorpus, check_size, opened, suffix_of
from toqb_ray.corpora.io.json_files import LINE_SUFFIXES, JsonFile
from toqb_ray.corpora.io.memory import InMemory
from toqb_ray.corpora.io.rows import kind_of
from toqb_ray.corpora.layout import USUAL_LAYOUT, Layout
from toqb_ray.corpora.parts import FilePart
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.ids import digest, new_id
from toqb_ray.store.layout import is_ours, outputs_among
from toqb_ray.store.objects.locations import expand

_SUFFIXES = (".json", *LINE_SUFFIXES, ".csv", ".tsv", ".parquet", ".xlsx", ".zip")
_SIDE_FILES = {"schema.json", "dialog_acts.json", "_success"}


class InputFile(Struct, frozen=True):
    path: str
    size: int
    named: bool
    """Whether the user named this very file, and not a folder or a pattern that holds it."""
    notice: str = ""
    """On a folder's first file: which of the folder's files were left out for their endings."""
    stamp: str = ""
    """Changes whenever the file may have changed, or another file that its records draw on."""
    held: bytes | None = None
    """The content, for input that was given in memory."""

    @property
    def weight(self) -> int:
        """Roughly its size once unpacked."""
        return self.size * (10 if self.path.lower().endswith((".gz", ".xlsx", ".zip")) else 1)


def find_files(paths: Iterable[str]) -> list[InputFile]:
    files: dict[str, InputFile] = {}
    for path in paths:
        if isinstance(path, InMemory):
            files[path] = InputFile(str(path), len(path.lines), True, stamp=digest(path.lines), held=path.lines)
            continue
        found = [InputFile(file, size, named, stamp=stamp) for file, size, named, stamp in expand(path)]
        for file in _wanted(path, found):
            if file.size > content.MAX_FILE_BYTES and not is_streamable(file):
                check_size(file.path, file.size)
            if file.named or file.path not in files:
                files[file.path] = file
    side_files = asdc.side_files(list(files))
    return [file for file in _stamped_with_descriptions(files) if file.path not in side_files]


def is_streamable(file: InputFile) -> bool:
    """Whether it can be cut into parts without being held whole."""
    if any(suffix_of(file.path) in reader.suffixes for reader in plugins.readers().values()):
        return False
    with opened(file.path, file.size, file.held) as stream:
        kind = kind_of(file.path, stream)
        return JsonFile(file.path, stream).has_lines if kind == "json" else kind != "zip"


def parts_of(file: InputFile, layouts: Sequence[Layout] = (USUAL_LAYOUT,)) -> Iterator[FilePart]:
    if file.notice:
        yield FilePart(notice=file.notice)
    try:
        yield from split_file(file.path, file.size, layouts, file.held)
    except NotACorpus as error:
        if file.named:
            raise
        yield FilePart(notice=f"Left out: {error.notice}")


def read_parts(paths: Iterable[str], layout: Layout = USUAL_LAYOUT) -> Iterator[FilePart]:
    for file in find_files(paths):
        yield from parts_of(file, [layout])


def read_all(paths: Iterable[str], layout: Layout = USUAL_LAYOUT) -> Iterator[Record]:
    for part in read_parts(paths, layout):
        yield from part.read()


def _stamped_with_descriptions(files: dict[str, InputFile]) -> Iterator[InputFile]:
    """An ASDC dialogue is read with its description file, whether or not the input covers that."""
    stamps = {path: file.stamp for path, file in files.items()}
    if_missing: dict[str, str] = {}  # by folder, the stamp of a description that its listing lacks
    for path, file in files.items():
        if description := asdc.description_of(path):
            folder = description.rpartition("/")[0]
            if description not in stamps and folder not in if_missing:
                try:
                    stamps |= {found.path: found.stamp for found in expand(folder)}
                    if_missing[folder] = "none"
                except StoreError:  # a file may be readable where its folder cannot be listed
                    if_missing[folder] = new_id()
            file = replace(file, stamp=f"{file.stamp} {stamps.get(description) or if_missing[folder]}")
        yield file


def _wanted(path: str, found: list[InputFile]) -> list[InputFile]:
    suffixes = {*_SUFFIXES, *(suffix for reader in plugins.readers().values() for suffix in reader.suffixes)}
    wanted, others = [], []
    # An output's items would read as dialogues, with stand-ins and no annotations, and be paid for again.
    outputs = outputs_among({file.path for file in found})
    for file in found:
        if any(is_ours(output, file.path) for output in outputs):
            continue
        name = PurePosixPath(file.path).name
        is_ignored = name.startswith((".", "~$")) or name.lower().removesuffix(".gz") in _SIDE_FILES
        if file.named or (suffix_of(name) in suffixes and not is_ignored):
            wanted.append(file)
        elif not is_ignored:
            others.append(name)
    if outputs and not wanted:
        raise UsageError(f"The input {path} holds a run's output. Give the dialogues that it was made from.")
    if not wanted:
        what = f"holds no file that ends in {', '.join(sorted(suffixes))}" if found else "matches no file"
        raise UsageError(f"The input {path} {what}. Give a corpus file, a folder, a glob or s3://…")
    if others:
        listed = ", ".join(others[:5]) + (f" and {len(others) - 5:,} more" if len(others) > 5 else "")
        wanted[0] = replace(
            wanted[0], notice=f"Left out of {path}, for their endings: {listed}. Name a file to read it."
        )
    return wanted
