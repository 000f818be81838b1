"""A store for a reader that comes back to the same parts. A part never changes under its name."""

from collections.abc import Collection

from toqb_ray.store.objects.protocol import Store

_MOST_BYTES = 256 * 2**20


class CachedStore:
    def __init__(self, store: Store, parts: Collection[str]) -> None:
        self.root, self.put, self.sizes, self.delete = store.root, store.put, store.sizes, store.delete
        self._store, self._parts = store, frozenset(parts)
        self._held: dict[str, bytes] = {}
        self._bytes = 0

    def get(self, name: str, span: tuple[int, int] | None = None) -> bytes | None:
        if span or name not in self._parts:
            return self._store.get(name, span)
        if name in self._held:
            return self._held[name]
        # Passes go through the parts in order, so keeping the first ones does better than evicting the oldest.
        if (data := self._store.get(name)) and self._bytes < _MOST_BYTES:
            self._held[name] = data
            self._bytes += len(data)
        return data
