"""One domain's queries as a file: the published benchmark's JSON and CSV, or JSON Lines."""

import csv
import json
from io import StringIO

import polars as pl

_FORMULA = r"^\s*[=+@-]"


def toqb_json(queries: pl.DataFrame, domain: str, label: str) -> bytes:
    content = {f"toqb-{domain}": _published(queries, label).to_dicts()}
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()


def toqb_csv(queries: pl.DataFrame, domain: str, label: str) -> bytes:
    # A spreadsheet would run a cell that starts like a formula.
    rows = _published(queries, label).with_columns(pl.col("domain", "query").str.replace(_FORMULA, "'$0"))
    csv.writer(text := StringIO()).writerows([rows.columns, *rows.iter_rows()])
    return text.getvalue().encode()


def jsonl(queries: pl.DataFrame, domain: str, label: str) -> bytes:
    return queries.select(pl.lit(domain).alias("domain"), pl.all()).write_ndjson().encode()


def _published(queries: pl.DataFrame, label: str) -> pl.DataFrame:
    return queries.select(domain=pl.lit(label), id=pl.int_range(1, pl.len() + 1), query="query")
