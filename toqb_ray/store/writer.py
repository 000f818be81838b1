"""The one way to change what an output holds.

- Parts are written under new names, by anyone. They are the output's once a commit lists them.
- A commit is a numbered file, and the highest number counts. A writer that takes over from a dead one skips far
  ahead, so whatever the dead one still had on its way is outranked. `manifest.json` is a copy, for other programs.
- A file is deleted only if it was found before a commit that does not list it, and the lock was checked after that
  commit. So every later writer starts from a state without it, and a late delete does no harm.
- What has been spent is in each commit and each heartbeat. A dead writer has spent all that it had reserved.
"""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from toqb_ray.llm.spend import Amount, Ledger
from toqb_ray.store import journal
from toqb_ray.store.commits import commit_file, commit_numbers, read_copy, read_manifest
from toqb_ray.store.heartbeat import Heartbeat, Role
from toqb_ray.store.layout import MANIFEST, STAGING, TABLES, check_unclaimed
from toqb_ray.store.lock import Lock
from toqb_ray.store.manifest import Manifest
from toqb_ray.store.objects.folder import SCRATCH
from toqb_ray.store.objects.protocol import Store
from toqb_ray.version import __version__

_PART_OR_STAGED = re.compile(rf"\w+/domain=[^/]+/part-\d{{5}}-[0-9a-f]{{8}}\.parquet|{STAGING}/[0-9a-f]{{16}}\.msgpack")
_DRAFT = re.compile(rf"{SCRATCH}/[0-9a-f]{{32}}")
_TAKEOVER_GAP = 10**6
"""More commits than a writer could try between two checks of its lock."""


class Writer:
    def __init__(self, store: Store, role: Role = "run") -> None:
        self.store = store
        self.lock = Lock(store, role, self._fill_in)
        self.manifest = Manifest()
        self.ledger = Ledger()
        """What all runs have spent, committed or not."""
        self.reserving = Amount()
        """What the next heartbeat will reserve."""
        self.progress: Any = None
        """For `toqb status`."""
        self._number = 0
        self._obsolete: set[str] = set()
        """Files for the next commit to delete, unless it lists them."""
        self.in_doubt = False
        """The store may hold another state than `manifest`, or may come to."""
        self._tried_to_commit = False
        self._drafts: set[str] = set()
        """Half-written files from before this writer. A newer one may be a reviewer's, who takes no lock."""

    def __enter__(self) -> Self:
        if read_manifest(self.store) is None:  # refuse what is not ours before writing anything there
            check_unclaimed(self.store)
        self._drafts = set(filter(_DRAFT.fullmatch, self.store.sizes(SCRATCH)))
        dead = self.lock.acquire()
        try:
            stored, earlier = read_manifest(self.store), commit_numbers(self.store)
            manifest = stored or Manifest()
            ledger = journal.ledger_of(self.store, stored) if stored else journal.count_spend(self.store)
            for beat in dead.values():
                ledger = max(ledger, beat.ledger, key=lambda one: one.used.tokens)
                ledger = ledger.presuming(beat.reserved - ledger.used)
            self.manifest = self._without_missing_parts(manifest).with_ledger(ledger)
            self.in_doubt = bool(dead) or read_copy(self.store) != stored
        except BaseException:
            self.lock.release()
            raise
        self.ledger = ledger
        self._number = max([manifest.commit, *earlier]) + _TAKEOVER_GAP * len(dead)
        self._obsolete = {*dead, *map(commit_file, earlier)}
        return self

    def __exit__(self, *_: object) -> None:
        uncommitted = self.ledger != self.manifest.ledger
        self.lock.release(leave_heartbeat=uncommitted or (self._tried_to_commit and self.in_doubt))

    @property
    def reserved(self) -> Amount:
        """How far the ledger may go, as the store has it on record."""
        return self.lock.last_written.reserved

    def reserve(self, amount: Amount) -> None:
        """Returns at once. The amount may be spent when `reserved` shows it."""
        self.reserving = amount
        self.lock.beat_now()

    def commit(self, manifest: Manifest, spent: Ledger | None = None) -> None:
        """It may be tried again after a StoreError, with this state or a later one. `spent` counts only if it lands."""
        self.lock.check()
        self._number += 1
        now = datetime.now(UTC).isoformat(timespec="seconds")
        manifest = replace(manifest, toqb_version=__version__, updated=now, commit=self._number)
        manifest = manifest.with_ledger(self.ledger + (spent or Ledger()))
        data = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
        self.in_doubt = self._tried_to_commit = True
        self._obsolete |= {*self.manifest.files(), commit_file(self._number)}
        self.store.put(commit_file(self._number), data)
        self.lock.check()
        self.store.put(MANIFEST, data)
        self.manifest, self.in_doubt = manifest, False
        if spent:
            self.ledger += spent
        self.store.delete(sorted(self._obsolete - {*manifest.files(), commit_file(self._number)}))
        self._obsolete = {commit_file(self._number)}

    def sweep(self, keep: Collection[str] = ()) -> None:
        """Delete what crashes and plans have left. Call it only while this writer has no workers."""
        if self.in_doubt and self.manifest.format_version == 1:  # only its migration can commit
            return
        found = {*self._present(*TABLES, STAGING), *map(commit_file, commit_numbers(self.store)), *self._drafts}
        if self.in_doubt:
            self.commit(self.manifest)
        if orphans := found - {*keep, *self.manifest.files(), commit_file(self.manifest.commit)}:
            self.lock.check()
            self.store.delete(sorted(orphans))

    def _fill_in(self, beat: Heartbeat) -> Heartbeat:
        return replace(beat, progress=self.progress, ledger=self.ledger, reserved=self.reserving)

    def _present(self, *folders: str) -> set[str]:
        return {name for folder in folders for name in self.store.sizes(folder) if _PART_OR_STAGED.fullmatch(name)}

    def _without_missing_parts(self, manifest: Manifest) -> Manifest:
        """Parts that someone has deleted are no longer the output's, and their domain is no longer finished."""
        present = self._present(*TABLES)
        for name, domain in manifest.domains.items():
            if not present.issuperset(domain.files):
                left = {index: [*filter(present.__contains__, one.files)] for index, one in domain.shards.items()}
                shards = [
                    (index, {name: replace(domain.shards[index], files=files) if files else None})
                    for index, files in left.items()
                ]
                manifest = manifest.with_shards(shards).with_domain(name, fingerprint="")
        return manifest
