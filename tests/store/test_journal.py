import asyncio
import random

import pytest

from tests.support.faulty_store import FaultyStore
from toqb_ray.engine.worker.journal_writer import JournalWriter
from toqb_ray.errors import StoreError
from toqb_ray.ids import digest, new_id
from toqb_ray.llm.request import Choice
from toqb_ray.store.journal import (
    Answer,
    AnswersByKey,
    count_spend,
    encode_answers,
    lines_of,
    list_contents,
    read_folder,
    write_segment,
)
from toqb_ray.store.objects.locations import open_store
from toqb_ray.store.objects.memory import MemoryStore
from toqb_ray.store.partitions import Partition

WHOLE = Partition(0, 0)


def answer(key, text="x"):
    return Answer(new_id(), digest(key), "sim", (Choice(text),), prompt_tokens=10, completion_tokens=1)


def stored(store, keys):
    answers = AnswersByKey(lines_of(read_folder(store, WHOLE).values()))
    return {one for key in keys for one in answers[digest(key)]}, answers.damaged


def save(store, batches, compact=False):
    async def write():
        writer = JournalWriter(store, WHOLE, read_folder(store, WHOLE), "running/ours.json")
        for batch in batches:
            writer.unsaved += batch
            await writer.flush()
        if compact:
            await writer.compact()

    asyncio.run(write())


def test_every_answer_is_found_by_its_key_and_a_long_run_leaves_few_segments(place):
    rng, store = random.Random(0), open_store(place)
    answers = [answer(rng.randrange(60), "é\n\u2028\r") for _ in range(70)]
    save(store, [[one] for one in answers])
    assert (stored(store, range(60)), len(store.sizes("journal"))) == ((set(answers), 0), 7)
    save(store, [], compact=True)
    assert (stored(store, range(60)), len(store.sizes("journal"))) == ((set(answers), 0), 1)


def test_a_cut_off_segment_costs_only_its_last_line():
    store, answers = MemoryStore(), [answer(key) for key in range(4)]
    write_segment(store, WHOLE, encode_answers(answers[:3])[:-20])
    write_segment(store, WHOLE, encode_answers(answers[3:]))
    for _ in ("as it lies", "compacted"):
        assert stored(store, range(4)) == (set(answers) - {answers[2]}, 1)
        save(store, [], compact=True)


def test_an_answer_that_was_written_twice_counts_once():
    store, one = MemoryStore(), answer("key")
    save(store, [[one], [one]])
    assert (count_spend(store).spend.tokens, stored(store, ["key"])) == (11, ({one}, 0))


@pytest.mark.parametrize("at", range(4))
def test_a_read_that_fails_or_meets_a_merge_hides_no_answer(at):
    def fail(_):
        raise StoreError("timed out")

    def merge_first(operation):
        save(store, [], compact=True)
        return operation()

    store, answers = MemoryStore(), [answer(key) for key in range(3)]
    save(store, [[one] for one in answers])
    with pytest.raises(StoreError):
        stored(FaultyStore(store, at, fail), range(3))
    assert stored(FaultyStore(store, at, merge_first), range(3)) == (set(answers), 0)


def test_a_worker_of_an_evicted_run_deletes_nothing():
    store = MemoryStore()
    store.put("evicted/ours", b"")
    save(store, [[answer(1)], [answer(2)]], compact=True)
    assert len(store.sizes("journal")) == 3


def test_a_partition_reads_the_folders_that_share_its_buckets_and_no_file_of_the_users():
    store, folders = MemoryStore(), [WHOLE, Partition(1, 0), Partition(1, 1), Partition(3, 2), Partition(3, 4)]
    for folder in folders:
        write_segment(store, folder, b"")
    store.put("journal/tuesday.jsonl", b"Dear diary")
    near = list_contents(store).around(Partition(2, 1))
    assert (near.folders, near.unfiled) == ({WHOLE, Partition(1, 0), Partition(3, 2)}, ())
