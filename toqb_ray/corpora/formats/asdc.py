"""The Accommodation Search Dialog Corpus (Hayashibe 2022): a file a dialogue, and its descriptions in another."""

import re
from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Struct

from toqb_ray.corpora.dialogue import Dialogue, RecordOrigin, Sentence, Speaker, Turn
from toqb_ray.corpora.io.content import Json, opened, parse_json, text_lines
from toqb_ray.corpora.layout import unknown_speaker
from toqb_ray.store.objects.locations import open_store

_SPEAKERS: dict[str, Speaker] = {"customer": "user", "operator": "system"}
_DIALOGUE_FILE = re.compile(r"(.*)/dialog/(?:json/)?([^/]+)\.json(\.gz)?")
_OTHER_DATA = (
    "main/dialog/text/",
    "main/dialog_act/",
    "main/request_span/",
    "main/scud_example/",
    "original/",
    "supplemental/",
    "vanilla/",
)
"""In the repository's `data`: the same dialogues in other forms, and fragments that are not dialogues."""


class _AsdcId(Struct):
    id: str


class _AsdcMeta(Struct):
    id: _AsdcId
    purpose: str = ""


class _AsdcUtterance(Struct):
    id: _AsdcId
    name: str
    text: str
    text_sbs: tuple[int, ...] = ()


class _AsdcDialogue(Struct):
    meta: _AsdcMeta
    utterances: tuple[_AsdcUtterance, ...]


class _AsdcDescription(Struct):
    sid: _AsdcId
    scud: str
    idx: int = 0


_decode = msgspec.json.Decoder(_AsdcDialogue).decode


def recognise(record: dict[str, Any]) -> str | None:
    meta = record.get("meta")
    return "asdc" if "utterances" in record and isinstance(meta, dict) and isinstance(meta.get("id"), dict) else None


def read(raw: Json, origin: RecordOrigin) -> Dialogue:
    record, described = _decode(raw), _descriptions(origin.path)
    turns = []
    for utterance in record.utterances:
        if not (speaker := _SPEAKERS.get(utterance.name.partition("_")[0])):
            raise ValueError(unknown_speaker(utterance.name))
        ends = utterance.text_sbs
        if ends and (list(ends) != sorted(ends) or ends[0] < 0 or ends[-1] != len(utterance.text)):
            raise ValueError(f"the sentence boundaries of {utterance.id.id} do not fit its text")
        gold = (described.get(f"{utterance.id.id}-{number}") for number in range(len(ends)))
        sentences = tuple(Sentence(end, (text,) if text else ()) for end, text in zip(ends, gold, strict=True))
        turns.append(Turn(speaker, utterance.text, sentences=sentences))
    return Dialogue(
        record.meta.id.id, tuple(turns), ("accommodation",), record.meta.purpose.strip().lower() or origin.split
    )


def description_of(path: str) -> str:
    """Where a dialogue file's descriptions would be. Empty for a path that is not laid out as the corpus is."""
    match = _DIALOGUE_FILE.fullmatch(path) if "/dialog/" in path else None
    return f"{match[1]}/scud/{match[2]}.jsonl{match[3] or ''}" if match else ""


def side_files(paths: list[str]) -> set[str]:
    """The paths that are not input themselves, but go with the corpus's dialogue files among them."""
    descriptions = set(map(description_of, paths)).intersection(paths)
    roots = {path.rpartition("/main/scud/")[0] for path in descriptions} - {""}
    others = tuple(f"{root}/{folder}" for root in roots for folder in _OTHER_DATA)
    return descriptions | {path for path in paths if path.startswith(others)}


def _descriptions(dialogue_path: str) -> dict[str, str]:
    """By sentence. The corpus brackets what nobody said, and calls the speaker 【customer】."""
    joined: dict[str, str] = defaultdict(str)
    path = description_of(dialogue_path)
    folder, _, name = path.rpartition("/")
    if path and ".zip/" not in folder and open_store(folder).get(name, (0, 1)):
        with opened(path) as stream:
            lines = [(at, line) for at, line in enumerate(text_lines(path, stream), 1) if line.strip()]
        rows = [parse_json(f"Line {at} of {path}", line, _AsdcDescription) for at, line in lines]
        for row in sorted(rows, key=lambda row: row.idx):
            joined[row.sid.id] += re.sub("[【】]", "", row.scud.replace("【customer】", "私"))
    return joined
