"""A Parquet file, a batch of rows at a time."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from toqb_ray.corpora.io.content import BLOCK_BYTES, MOST_EMPTIES, Stream
from toqb_ray.errors import StoreError, UsageError

if TYPE_CHECKING:
    import polars as pl

MAGIC = b"PAR1"


class Parquet:
    def __init__(self, frame: "pl.LazyFrame") -> None:
        self._frame = frame
        self.headings = frame.collect_schema().names()

    def batches(self, rows: int, headings: Sequence[str] = ()) -> Iterator["pl.DataFrame"]:
        frame = self._frame
        if headings:
            import polars as pl

            frame = frame.select(pl.nth([self.headings.index(heading) for heading in headings]))
        return iter(frame.collect_batches(chunk_size=rows, maintain_order=True))


@contextmanager
def open_parquet(path: str, stream: Stream) -> Iterator[Parquet]:
    import polars as pl  # slow to import, and large

    with ExitStack() as stack:
        local = Path(path)
        if path.startswith("s3://") or path.lower().endswith(".gz"):
            # Polars would reach a bucket with settings of its own, not boto3's.
            try:
                local = Path(stack.enter_context(TemporaryDirectory()), "copy.parquet")
                with local.open("wb") as copy:
                    shutil.copyfileobj(stream, copy, BLOCK_BYTES)
            except OSError as error:
                if error.errno is None:  # a bad gzip file
                    raise
                raise StoreError(f"Cannot make a local copy of {path}: {error.strerror}. Set TMPDIR.") from None
        try:
            frame = pl.scan_parquet(local := local.expanduser(), glob=False, hive_partitioning=False)
            # A group of rows is unpacked whole, and rows that are all alike take no room in the file.
            if (rows := frame.select(pl.len()).collect().item()) > max(MOST_EMPTIES, local.stat().st_size):
                raise UsageError(f"{path} holds {rows:,} rows with next to nothing in them. Leave those out.")
            yield Parquet(frame)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise UsageError(f"{path} cannot be parsed: {error}. Mend it or leave it out.") from None
