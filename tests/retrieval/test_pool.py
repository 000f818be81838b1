import os
import pickle
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.product import ROOT
from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.retrieval.embeddings import ensure_model
from toqb_ray.retrieval.pool import Pool
from toqb_ray.retrieval.settings import Retrieval
from toqb_ray.retrieval.shots import Shot

METHODS = ["weighted", "plain", "utterance_wise", "random"]


def turns(*texts):
    """The user speaks last."""
    return tuple(Turn("user" if (len(texts) - at) % 2 else "system", text) for at, text in enumerate(texts))


def shot(name, *texts, slots=(), domain="here"):
    return Shot(turns(*texts), tuple((slot, "x") for slot in slots), name, name, (domain,))


def best(shots, texts, slots=(), **design):
    pool = Pool(shots, Retrieval.model_validate({"shots": 1} | design), "here")
    return pool.choose(Dialogue("item", turns(*texts)), slots)[-1].answer


def test_the_key_is_the_whole_dialogue_or_its_last_two_utterances():
    shots = [shot("early", "violin cello viola", "hm", "so"), shot("late", "ah", "well", "trumpet")]
    item = ["violin cello viola", "what else", "a trumpet"]
    assert (best(shots, item, method="plain"), best(shots, item, method="plain", key="last")) == ("early", "late")


@pytest.mark.parametrize(("weight", "winner"), [(0.9, "question"), (0.1, "reply")])
def test_lambda_weighs_the_utterance_before_the_last(weight, winner):
    shots = [
        shot("question", "which day", "maybe"),
        shot("reply", "hello", "on friday"),
        shot("crossed", "on friday", "which day"),
    ]
    assert best(shots, ["which day", "on friday"], method="utterance_wise", **{"lambda": weight}) == winner


def test_slot_names_count_for_most_then_domain_then_what_the_user_said():
    shots = [
        shot("system", "a zebra", "nothing", domain="there"),
        shot("user", "nothing", "a zebra", domain="there"),
        shot("domain", "none", "at all"),
        shot("slots", "quite", "unlike", slots=["day", "time"], domain="there"),
    ]
    pool = Pool(shots, Retrieval(shots=4, weights={"domain": 1.5}), "here")
    chosen = pool.choose(Dialogue("item", turns("zebra", "zebra")), ["time", "day"])
    assert [one.answer for one in chosen] == ["system", "user", "domain", "slots"]


def test_text_with_no_spaces_is_matched_too():
    shots = [shot("bath", "露天風呂のある宿がいいです"), shot("meal", "朝食はバイキングを希望します")]
    assert (best(shots, ["朝食がほしい"]), best(shots, ["風呂は広いですか"])) == ("meal", "bath")


def test_embeddings_match_a_meaning_that_shares_no_word():
    shots = [
        shot("taxi", "Book a cab downtown"),
        shot("food", "Order pepperoni pizza"),
        shot("rain", "Tomorrow's forecast"),
    ]
    found = [
        best(shots, [text], scorer="embeddings")
        for text in ("I need a ride", "I want something to eat", "Will it snow? " * 200)
    ]
    assert found == ["taxi", "food", "rain"]


@given(st.integers(0, 10**6), st.sampled_from(METHODS), st.integers(1, 30))
def test_a_choice_is_never_the_item_itself_and_owes_nothing_to_the_pools_order(seed, method, size):
    rng = random.Random(seed)
    texts = [[" ".join(rng.choices("abcd", k=rng.randrange(3))) for _ in range(rng.randint(1, 3))] for _ in range(size)]
    shots = [shot(f"d{rng.randrange(9)}.json", *one, slots=rng.sample("xyz", rng.randrange(3))) for one in texts]
    item = Dialogue(rng.choice(shots).dialogue_id.removesuffix(".json"), rng.choice(shots).turns)
    chosen = Pool(shots, Retrieval(method=method), "here").choose(item, ["x"])

    assert all(one.turns != item.turns and one.dialogue_id != f"{item.id}.json" for one in chosen)
    assert len({one.turns for one in chosen}) == len(chosen) <= 3
    rng.shuffle(shots)
    assert pickle.loads(pickle.dumps(Pool(shots, Retrieval(method=method), "here"))).choose(item, ["x"]) == chosen


def test_random_choices_differ_between_items():
    pool = Pool([shot(str(n), f"text {n}") for n in range(20)], Retrieval(method="random"), "here")
    assert len({one.answer for n in range(60) for one in pool.choose(Dialogue("item", turns(f"item {n}")))}) == 20


def test_the_bulk_of_an_index_is_shared_between_workers_and_not_copied():
    rng = random.Random(0)
    shots = [shot(str(n), " ".join(f"w{rng.randrange(500)}" for _ in range(40))) for n in range(2000)]
    buffers = []
    copied = pickle.dumps(Pool(shots, Retrieval(), "here"), protocol=5, buffer_callback=buffers.append)
    assert len(copied) < 0.05 * sum(buffer.raw().nbytes for buffer in buffers)


def test_every_process_makes_the_same_choices():
    script = """
import random
from toqb_ray.corpora.dialogue import Dialogue, Turn
from toqb_ray.retrieval.pool import Pool, Retrieval, Shot
rng = random.Random(0)
texts = [" ".join(f"w{rng.randrange(300)}" for _ in range(60)) for _ in range(90)]
pool = Pool([Shot((Turn("user", text),), (), str(n)) for n, text in enumerate(texts[:30])], Retrieval(), "here")
print([[one.answer for one in pool.choose(Dialogue("item", (Turn("user", text),)))] for text in texts[30:]])
"""
    seeds = ({**os.environ, "PYTHONHASHSEED": seed} for seed in "12")
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=env, cwd=ROOT) for env in seeds)
    assert first == second


def test_the_embeddings_runtime_keeps_no_telemetry(tmp_path):
    script = """
import os, sys
from toqb_ray.retrieval.embeddings import EmbeddingScorer
EmbeddingScorer(["a taxi"])
assert "onnxruntime" in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    (tmp_path / "toqb").symlink_to(ensure_model().parent)
    env = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    env.pop("ORT_DISABLE_TELEMETRY", None)
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["toqb"]
