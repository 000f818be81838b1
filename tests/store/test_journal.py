import random

import pytest

from toqb_ray.ids import digest, new_id
from toqb_ray.llm.request import Choice
from toqb_ray.store.journal import Answer, Index, compact, write_segment
from toqb_ray.store.locations import open_store


def answer(key, text="x"):
    return Answer(new_id(), digest(key), "sim", (Choice(text),), prompt_tokens=10, completion_tokens=1)


def stored(store, keys):
    index = Index()
    index.read(store)
    found = index.answers(store, [digest(key) for key in keys])
    return index, {one for answers in found.values() for one in answers}


@pytest.mark.parametrize("seed", range(3))
def test_every_answer_is_found_by_its_key_before_and_after_compaction(place, seed):
    rng, store = random.Random(seed), open_store(place)
    answers = [answer(rng.randrange(60), "é\n\u2028" * rng.choice([1, 40_000])) for _ in range(120)]
    for start in range(0, 120, 10):
        write_segment(store, f"{new_id()}-1", answers[start : start + 10])
    keys = rng.sample(range(70), 20)
    wanted = {one for one in answers if one.key in map(digest, keys)}
    assert stored(store, keys)[1] == wanted
    compact(store)
    assert len(store.sizes("journal")) == 1
    assert stored(store, keys)[1] == wanted


def test_a_cut_off_segment_costs_only_its_last_line(tmp_path):
    store, answers = open_store(str(tmp_path)), [answer(key) for key in range(4)]
    write_segment(store, f"{'0' * 16}-1", answers[:3])
    write_segment(store, f"{'1' * 16}-1", answers[3:])
    segment = tmp_path / "journal" / f"{'0' * 16}-1.jsonl"
    segment.write_bytes(segment.read_bytes()[:-20])
    for _ in ("as it lies", "compacted"):
        index, found = stored(store, range(4))
        assert (found, index.damaged_lines) == (set(answers) - {answers[2]}, 1)
        compact(store)


def test_an_answer_that_was_written_twice_counts_once(tmp_path):
    store, one = open_store(str(tmp_path)), answer("key")
    for _ in range(2):
        write_segment(store, f"{new_id()}-1", [one])
    index, _ = stored(store, [])
    assert (index.spend.tokens, index.answers(store, [one.key])) == (11, {one.key: [one]})


def test_other_files_in_the_folder_are_left_alone(tmp_path):
    store = open_store(str(tmp_path))
    for name in ("monday.txt", "tuesday.jsonl"):
        store.put(f"journal/{name}", b"Dear diary")
    compact(store)
    assert list(store.sizes("journal")) == ["journal/monday.txt", "journal/tuesday.jsonl"]
