"""The commit protocol, with a fault at every store operation of seeded sessions."""

import random
from contextlib import suppress
from itertools import count

import pytest

from tests.support.faulty_store import FaultyStore, Killed, kill
from toqb_ray.errors import LockLost, StoreError
from toqb_ray.ids import new_id
from toqb_ray.llm.spend import Amount, Ledger, Spend
from toqb_ray.store.commits import read_copy, read_manifest
from toqb_ray.store.layout import TABLES
from toqb_ray.store.manifest import Counts, Shard
from toqb_ray.store.objects.memory import MemoryStore
from toqb_ray.store.writer import Writer

pytestmark = pytest.mark.usefixtures("taken_for_dead")


class Model:
    """Every state that a writer has tried to commit, and the latest that one was told it had."""

    def __init__(self):
        self.store, self.states, self.acknowledged = MemoryStore(), [set()], 0

    def session(self, store, rng):
        """A few commits, each of a few partitions, with a failed one tried again."""
        with Writer(store) as writer:
            for _ in range(rng.randint(1, 3)):
                rewritten = [self._rewrite(store, rng) for _ in range(rng.randint(1, 2))]
                manifest = writer.manifest.with_shards(rewritten)
                self.states.append(set(manifest.files()))
                number = len(self.states) - 1
                try:
                    writer.commit(manifest)
                except LockLost:
                    raise
                except StoreError:
                    writer.commit(manifest)
                self.acknowledged = max(self.acknowledged, number)
            writer.sweep()

    def _rewrite(self, store, rng):
        index, domain = rng.randrange(2), rng.choice("ab")
        files = [f"{table}/domain={domain}/part-{index:05}-{new_id()[:8]}.parquet" for table in TABLES]
        for name in files:
            store.put(name, b"rows")
        return index, {domain: Shard(files, Counts(1))}

    def check(self, read=read_manifest):
        files = set(manifest.files()) if (manifest := read(self.store)) else set()
        assert files in self.states[self.acknowledged :]
        assert files <= self.store.objects.keys()

    def check_both(self):
        self.check()
        self.check(read_copy)

    def check_recovery(self):
        before = read_manifest(self.store).files()
        with Writer(self.store) as writer:
            writer.sweep()
        self.check_both()
        assert {name for name in self.store.objects if name.endswith(".parquet")} == set(before)
        assert (len(self.store.sizes("commits")), self.store.sizes("running")) == (1, {})


def at_every_operation(seed, fault_for, watch):
    for at in count():
        model = Model()
        model.session(model.store, random.Random(seed))
        store = FaultyStore(model.store, at, fault_for(model), lambda model=model: watch(model))
        with suppress(Killed, StoreError):
            model.session(store, random.Random(seed + 100))
        if not store.reached:
            assert at > 25
            return
        yield model


@pytest.mark.parametrize("seed", range(5))
def test_after_a_kill_the_manifest_and_its_copy_are_whole_and_the_next_writer_tidies_up(seed):
    for model in at_every_operation(seed, lambda _: kill, Model.check_both):
        model.check_recovery()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("lands", ["never", "at once", "at the end"])
def test_an_operation_that_seems_to_fail_may_land_at_any_time(seed, lands):
    late = []

    def fail(operation):
        if lands == "at once":
            operation()
        late[:] = [operation] * (lands == "at the end")
        raise StoreError("timed out")

    for model in at_every_operation(seed, lambda _: fail, Model.check_both):
        for operation in late:
            operation()
        model.check()
        model.check_recovery()


@pytest.mark.parametrize("seed", range(5))
def test_a_writer_that_stalls_and_loses_its_lock_can_undo_nothing_of_the_next_ones(seed):
    def stall_in(model):
        def stall(operation):
            was_held = bool(model.store.sizes("running"))
            model.session(model.store, random.Random(seed + 200))
            model.final = was_held and read_manifest(model.store).files()
            return operation()

        return stall

    for model in at_every_operation(seed, stall_in, Model.check):
        assert model.final in (False, read_manifest(model.store).files())
        model.check_recovery()


def test_a_dead_writer_has_spent_what_it_reserved_and_that_is_counted_once():
    store = MemoryStore()
    dead = Writer(store).__enter__()
    dead.ledger, dead.reserving = Ledger(Spend(1, 1, 70, 30)), Amount(250)
    dead.lock.release(leave_heartbeat=True)
    for sweeps in (False, True, True):
        with Writer(store) as writer:
            assert (writer.manifest.spend.tokens, writer.manifest.presumed) == (100, Amount(150))
            if sweeps:
                writer.sweep()
