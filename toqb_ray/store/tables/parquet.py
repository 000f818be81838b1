"""The Parquet tables. Their schemas are stated, so that every part agrees even where a column is all null."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import polars as pl

from toqb_ray.errors import DamagedFile, MissingPart
from toqb_ray.ids import new_id
from toqb_ray.store.objects.protocol import Store, fetch

_PARTS_AT_ONCE = 8

_FAULTS = pl.List(pl.Struct({"kind": pl.String, "detail": pl.String, "certain": pl.Boolean}))
_SLOTS = pl.List(pl.Struct({"name": pl.String, "value": pl.String, "required": pl.Boolean}))
_ANNOTATION: dict[str, Any] = {
    "turn": pl.Int32,
    "name": pl.String,
    "values": pl.List(pl.String),
    "service": pl.String,
    "span": pl.List(pl.Int32),
    "copied_from": pl.String,
}
_ITEM = {"id": pl.String, "dialogue_id": pl.String, "split": pl.String}

_COLUMNS: dict[str, dict[str, Any]] = {
    "queries": {
        **_ITEM,
        "query": pl.String,
        "slots": _SLOTS,
        "score": pl.Float64,
        "attempts": pl.Int32,
        "verified_by": pl.List(pl.String),
        "model": pl.String,
        "slots_in_prompt": pl.Boolean,
        "intent": pl.String,
        "unchecked": pl.List(pl.String),
        "calls": pl.String,
    },
    "rejected": {
        **_ITEM,
        "status": pl.String,
        "reason": pl.String,
        "query": pl.String,
        "faults": _FAULTS,
        "attempts": pl.Int32,
        "model": pl.String,
    },
    "candidates": {
        **_ITEM,
        "rank": pl.Int32,
        "query": pl.String,
        "faults": _FAULTS,
        "score": pl.Float64,
        "attempt": pl.Int32,
        "logprob": pl.Float64,
        "measures": pl.List(pl.Struct({"name": pl.String, "value": pl.Float64})),
        "calls": pl.String,
        "approval": pl.String,
        "overruled": _FAULTS,
    },
    "items": {
        **_ITEM,
        "position": pl.Int64,
        "digest": pl.String,
        "status": pl.String,
        "turns": pl.List(pl.Struct({"speaker": pl.String, "text": pl.String})),
        "annotations": pl.List(pl.Struct(_ANNOTATION)),
        "requests": pl.Int32,
        "prompt_tokens": pl.Int64,
        "completion_tokens": pl.Int64,
        "usd": pl.Float64,
        "intents": pl.List(
            pl.Struct(
                {
                    "turn": pl.Int32,
                    "name": pl.String,
                    "service": pl.String,
                    "searches": pl.Boolean,
                    "takes": pl.List(pl.String),
                }
            )
        ),
        "logged_calls": pl.List(pl.Struct({"turn": pl.Int32, "name": pl.String, "arguments": pl.String})),
        "today": pl.Date,
        "tools": pl.String,
        "request": pl.String,
        "file": pl.String,
        "input_id": pl.String,
        "fingerprint": pl.String,
        "unreviewed": pl.String,
        "replaced": pl.List(pl.String),
        "in_english": pl.Boolean,
        "unpriced_tokens": pl.Int64,
    },
}
SCHEMAS = {table: pl.Schema(columns | {"variant": pl.String}) for table, columns in _COLUMNS.items()}
IS_PLAIN = pl.col("variant").is_null()


def from_lines(table: str, lines: bytes) -> pl.DataFrame:
    if not lines:
        return pl.DataFrame(schema=SCHEMAS[table])
    # On nested columns, polars reads one JSON list in half the time of JSON Lines, and in a sixth of the memory.
    return pl.read_json(b"[" + lines.rstrip().replace(b"\n", b",") + b"]", schema=SCHEMAS[table])


def read_frames(store: Store, files: list[str], table: str, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
    """The parts of one table among a manifest's files, one at a time. With none, one empty frame, to concatenate."""
    names = [name for name in files if name.startswith(f"{table}/")]
    if not names:
        yield from_lines(table, b"").select(columns or pl.all())
    for name, data in fetch(store, names, _PARTS_AT_ONCE):
        try:
            yield _read(data or b"", table, columns)
        except pl.exceptions.PolarsError:
            if data is None:
                raise MissingPart(
                    f"{store.root}/{name} is missing. If a live run has just replaced it, try again. "
                    "If not, run again to rebuild it from the journal."
                ) from None
            raise DamagedFile(
                f"{store.root}/{name} is damaged. Delete it, and run again to rebuild it from the journal."
            ) from None


def _read(data: bytes, table: str, columns: list[str] | None) -> pl.DataFrame:
    """A part of format 1 lacks some columns and fields. They are null."""
    options = pl.ScanCastOptions(missing_struct_fields="insert")
    part = pl.scan_parquet(data, schema=SCHEMAS[table], missing_columns="insert", cast_options=options)
    return part.select(columns or pl.all()).collect()


def write_part(store: Store, table: str, domain: str, index: int, frame: pl.DataFrame) -> str:
    frame.write_parquet(buffer := BytesIO())
    store.put(name := f"{table}/domain={domain}/part-{index:05}-{new_id()[:8]}.parquet", buffer.getvalue())
    return name
