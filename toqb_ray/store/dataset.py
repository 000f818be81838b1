"""An output's tables, as one manifest lists them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from toqb_ray.errors import UsageError, nearest
from toqb_ray.store.commits import require_manifest
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.reviews.decisions import Decision, read_decisions
from toqb_ray.store.tables.parquet import SCHEMAS, read_frames


@dataclass(frozen=True)
class Dataset:
    store: Store
    manifest: Manifest

    @classmethod
    def at(cls, path: str) -> "Dataset":
        store = open_store(path)
        return cls(store, require_manifest(store))

    def domains(self, wanted: Sequence[str] = ()) -> list[str]:
        """The domains that a user has named, or else all of them."""
        for name in wanted:
            if name not in self.manifest.domains:
                raise UsageError(f"{self.store.root} has no domain {name!r}. {nearest(name, self.manifest.domains)}")
        return list(dict.fromkeys(wanted or self.manifest.domains))

    def parts(self, domain: str, table: str, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        return read_frames(self.store, self.manifest.domains[domain].files, table, columns)

    def table(self, domain: str, table: str, columns: list[str] | None = None) -> pl.DataFrame:
        return pl.concat(self.parts(domain, table, columns))

    def queries_with_sources(self, domain: str) -> Iterator[dict[str, Any]]:
        """Each query's row, with its item's position and source."""
        queries = self.table(domain, "queries")
        source = ["turns", "annotations", "intents", "logged_calls", "today", "tools", "replaced"]
        for part in self.parts(domain, "items", ["id", "position", "file", "digest", *source]):
            yield from part.join(queries, "id", maintain_order="left").iter_rows(named=True)

    def in_order(self, domain: str, table: str) -> pl.DataFrame:
        """The table in the input's order. The parts themselves are in the order of a hash."""
        places = self.table(domain, "items", ["id", "position"]).rename({"position": "place"})
        rows = self.table(domain, table).join(places, "id", "left", maintain_order="left")
        return rows.sort("place", "id", maintain_order=True).drop("place")

    def decisions(self, domain: str) -> dict[str, Decision]:
        return read_decisions(self.store, self.manifest.review_files(self.store, domain))

    def whole(self, table: str) -> pl.DataFrame:
        """Every domain's rows."""
        if table not in SCHEMAS:
            raise UsageError(f"There is no table {table!r}. {nearest(table, SCHEMAS)}")
        frames = (self.in_order(name, table).with_columns(domain=pl.lit(name)) for name in self.manifest.domains)
        return pl.concat([pl.DataFrame(schema={**SCHEMAS[table], "domain": pl.String}), *frames])

    def rows(self, domain: str, table: str, ids: list[str]) -> list[dict[str, Any]]:
        """Read a part at a time, so that a few rows of a large table take little memory."""
        parts = self.parts(domain, table) if ids else ()
        return [row for part in parts for row in part.filter(pl.col("id").is_in(ids)).to_dicts()]
