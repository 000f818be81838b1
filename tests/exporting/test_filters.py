"""The split into dev and test, and the filter by variant."""

import json

import polars as pl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.shop import CHATS, DOMAINS
from toqb_ray import UsageError, export
from toqb_ray.cli.main import main
from toqb_ray.exporting.filters import ExportFilters
from toqb_ray.exporting.formats import FORMATS


def in_dev(ids, share, seed=0):
    rows = pl.DataFrame({"dialogue_id": ids}, {"dialogue_id": pl.String})
    sides = ExportFilters(dev_share=share, seed=seed).by_side(rows)
    dev, test = (set(sides[side]["dialogue_id"]) for side in ("dev", "test"))
    assert dev.isdisjoint(test) and sides["dev"].height + sides["test"].height == len(ids)
    return dev


IDS = st.lists(st.text("ab1", max_size=3), max_size=8)


@settings(max_examples=30)
@given(IDS, IDS, st.floats(0.01, 0.49), st.integers(-9, 9))
def test_a_dialogue_keeps_its_side_when_others_come_and_a_larger_share_only_adds_to_dev(ids, more, share, seed):
    assert in_dev(more + ids[::-1], share, seed) & set(ids) == in_dev(ids, share, seed) <= in_dev(ids, 2 * share, seed)


def test_dev_gets_its_share_and_another_seed_draws_anew():
    ids = [f"D{number}" for number in range(5000)]
    first, second = in_dev(ids, 0.2), in_dev(ids, 0.2, seed=1)
    assert (len(first), len(first & second)) == (pytest.approx(1000, abs=70), pytest.approx(200, abs=40))


def test_the_split_is_the_same_in_every_release():
    assert in_dev(list("abcdefghij"), 0.5) == set("adefghj")


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_splits_alike_in_every_domain_and_replaces_an_earlier_export(shop, tmp_path, format):
    export(shop, format, tmp_path)
    export(shop, format, tmp_path, dev_share=0.5, seed=1)
    assert main(["export", shop, "--format", format, "--to", str(tmp_path), "--dev-share", "0.3", "--seed", "7"]) == 0
    assert [file.name for file in tmp_path.rglob("*") if file.is_file() and file.parent == tmp_path] == ["README.md"]
    dev = in_dev(list(CHATS), 0.3, 7)
    for side, ids in (("dev", dev), ("test", CHATS.keys() - dev)):
        lines = [line for file in (tmp_path / side).rglob("*.*") for line in file.read_text().splitlines()]
        found = {id: sum(chat.query.split(",")[0] in line for line in lines) for id, chat in CHATS.items()}
        assert ids and found == {id: len(DOMAINS) * (id in ids) for id in CHATS}
    card = (tmp_path / "README.md").read_text()
    assert "by dialogue, with a share of 0.3 for dev and the\nseed 7" in card
    assert f"| shop | {len(dev)} | {len(CHATS) - len(dev)} |" in card


def test_the_card_lists_only_the_sides_that_have_a_file(shop, tmp_path):
    assert export(shop, "jsonl", tmp_path, dev_share=1e-9, domains="shop") == {"test/toqb_shop.jsonl": len(CHATS)}
    (config,) = yaml.safe_load((tmp_path / "README.md").read_text().split("---\n")[1])["configs"]
    assert config["data_files"] == [{"split": "test", "path": "test/toqb_shop.jsonl"}]


def test_a_query_with_no_variant_is_plain(shop, tmp_path):
    assert main(["export", shop, "--format", "jsonl", "--to", str(tmp_path), "--variant", "plain"]) == 0
    assert [json.loads(line)["id"] for line in (tmp_path / "toqb_shop.jsonl").read_bytes().splitlines()] == list(CHATS)
    assert "This export keeps the variants plain." in (tmp_path / "README.md").read_text()


def test_variants_are_chosen_before_near_duplicates_are_dropped():
    rows = pl.DataFrame({"query": ["A taxi, please.", "A taxi.", "Un taxi."], "variant": [None, "terse", "es"]})
    assert ExportFilters(variants="terse", drop_near_duplicates=True).filtered(rows)["query"].to_list() == ["A taxi."]
    assert ExportFilters(variants=["plain", "es"]).filtered(rows)["variant"].to_list() == [None, "es"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "lm_eval"}, "Did you mean 'lm-eval'"),
        ({"to": None}, "to: give a path"),
        ({"output": 3}, "output: give a path"),
        ({"domain": "shop"}, "Did you mean 'domains'"),
        ({"variants": "plane"}, "Did you mean 'plain'"),
        ({"dev_share": 20}, "between 0 and 1"),
        ({"dev_share": 0}, "between 0 and 1"),
        ({"dev_share": float("nan")}, "dev_share"),
        ({"seed": "x"}, "seed"),
        ({"percentiles": (90, 10)}, "the lower first"),
        ({"percentiles": 50}, "percentiles"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(shop, tmp_path, arguments, message):
    with pytest.raises(UsageError, match=message):
        export(**{"output": shop, "format": "jsonl", "to": tmp_path} | arguments)
    assert not list(tmp_path.iterdir())
