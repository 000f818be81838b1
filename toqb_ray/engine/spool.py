"""The driver's scratch file. Shards and rows wait here, so that its memory does not grow with the corpus."""

import tempfile
from typing import Self

from toqb_ray.errors import StoreError

Place = tuple[int, int]


class Spool:
    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        self._size = 0
        return self

    def __exit__(self, *_: object) -> None:
        self._file.raw.close()  # nothing buffered is wanted, and a flush would fail again on a full disk

    def put(self, data: bytes) -> Place:
        try:
            self._file.seek(self._size)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise StoreError(
                f"Cannot write to {tempfile.gettempdir()}: {error.strerror}. Free some space, or set TMPDIR."
            ) from None
        self._size += len(data)
        return self._size - len(data), len(data)

    def get(self, place: Place) -> bytes:
        self._file.seek(place[0])
        return self._file.read(place[1])
