"""An output as it stands now: its latest commit, with every decision that has been saved, in its tables or not."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import polars as pl

from toqb_ray.errors import MissingPart
from toqb_ray.ids import plain_id
from toqb_ray.store.commits import read_manifest, require_manifest
from toqb_ray.store.heartbeat import has_live_run
from toqb_ray.store.layout import decision_files
from toqb_ray.store.manifest import Counts, Manifest, Shard
from toqb_ray.store.objects.protocol import Store
from toqb_ray.store.reviews.decisions import Decision, latest_of, read_each
from toqb_ray.store.reviews.overlay import with_later_decisions
from toqb_ray.store.reviews.sample import best_candidates
from toqb_ray.store.tables.shards import Tables, only, read_shard
from toqb_ray.store.tables.variants import variants_of

_SHARDS_IN_MEMORY = 4


class LiveOutput:
    """Parts and decisions never change under their names, so each is read once."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.manifest = Manifest()
        self.rows: dict[str, pl.DataFrame] = {}
        """By domain: each answered item's best candidate, and its partition."""
        self.history: dict[str, list[Decision]] = defaultdict(list)
        self.decisions: dict[str, dict[str, Decision]] = defaultdict(dict)
        """Both by domain."""
        self._best: dict[tuple[str, ...], pl.DataFrame] = {}
        self._read: dict[str, Decision] = {}
        self._shard = lru_cache(_SHARDS_IN_MEMORY)(lambda files: read_shard(store, Shard(list(files), Counts())))

    def refresh(self) -> None:
        while True:
            manifest = read_manifest(self.store)
            if manifest is None and has_live_run(self.store):  # it has yet to commit
                return
            manifest = manifest or require_manifest(self.store)
            with self._unless_replaced(manifest):
                if manifest.files() != self.manifest.files():
                    self._index(manifest)
                break
        self.manifest = manifest
        files = decision_files(self.store)
        new = [name for names in files.values() for name in names if name not in self._read]
        self._read |= zip(new, read_each(self.store, new), strict=True)
        for domain in manifest.domains:
            self.history[domain] = [self._read[one] for name in manifest.all_names([domain]) for one in files[name]]
            self.decisions[domain] = latest_of(self.history[domain])

    def family(self, domain: str, id: str) -> Tables | None:
        """An item's rows, with those of its plain query and of that query's variants."""
        while domain in self.rows and len(found := self.rows[domain].filter(id=id)["partition"]):
            with self._unless_replaced(self.manifest):
                shard = self._shard(tuple(self.manifest.domains[domain].shards[found[0]].files))
                plain = plain_id(id, shard["items"].filter(id=id)["variant"][0])
                return with_later_decisions(only(shard, [plain, *variants_of(shard, [plain])]), self.decisions[domain])
            self.refresh()
        return None

    @contextmanager
    def _unless_replaced(self, manifest: Manifest) -> Iterator[None]:
        """A later commit deletes the parts that it replaces, and the reading then starts again."""
        try:
            yield
        except MissingPart:
            if require_manifest(self.store).files() == manifest.files():
                raise

    def _index(self, manifest: Manifest) -> None:
        best = {}
        for domain in manifest.domains.values():
            for index, shard in domain.shards.items():
                if (known := self._best.get(files := tuple(shard.files))) is None:
                    known = best_candidates(self.store, shard.files).with_columns(partition=index)
                best[files] = known
        self._best = best
        self.rows = {
            name: pl.concat(best[tuple(shard.files)] for shard in domain.shards.values())
            for name, domain in manifest.domains.items()
        }
