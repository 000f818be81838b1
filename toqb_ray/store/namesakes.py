"""New items that have an earlier row's id and other text: edits of it, or other dialogues, as where ids restart.

An edit replaces the row, so the doubt goes the other way: the newcomer gets a suffix, and the earlier row stays.
"""

from collections.abc import Callable, Iterable

import polars as pl

_SHARED_BY_AN_EDIT = 0.5
"""Of the user's words. Two dialogues of one corpus and task share about a quarter."""

Items = Callable[[list[str]], Iterable[pl.DataFrame]]
"""Some columns of the `items` table, in batches."""


def new_ids(old_items: Items, new_items: Items, same_input: bool) -> pl.DataFrame:
    """The `id` and `new_id` of each new item that is another dialogue than the earlier row with its id."""
    old, new = (pl.concat(items(["id", "digest"])) for items in (old_items, new_items))
    suffixed = pl.col("id") + "~" + pl.col("digest").str.head(8)
    clashing = new.join(old, "id", "semi").join(old, ["id", "digest"], "anti").select("id", new_id=suffixed)
    clashing = clashing.join(new.select(new_id="id"), "new_id", "anti")
    mostly_unchanged = new.join(old, ["id", "digest"], "semi").height >= clashing.height
    has_suffixes = clashing.join(old.select(new_id="id"), "new_id", "semi").height
    if clashing.is_empty() or not (mostly_unchanged or (same_input and not has_suffixes)):
        return clashing
    pairs = _words(old_items, clashing).join(_words(new_items, clashing), "id")
    ours = pl.col("words").list
    shared, every = ours.set_intersection("words_right").list.len(), ours.set_union("words_right").list.len()
    # An item that was never reached, or is malformed, has no turns to go by.
    unseen = (ours.len() == 0) | ((pl.col("words_right").list.len() == 0) & mostly_unchanged)
    edits = clashing.join(pairs.filter(unseen | (shared >= _SHARED_BY_AN_EDIT * every)), "id", "semi")
    return clashing.join(edits.join(old.select(new_id="id"), "new_id", "anti"), "id", "anti")


def _words(items: Items, wanted: pl.DataFrame) -> pl.DataFrame:
    turn = pl.element().struct
    said = pl.col("turns").list.eval(turn.field("text").filter(turn.field("speaker") != "system")).list.join(" ")
    words = said.str.to_lowercase().str.extract_all(r"\w+").list.eval(pl.element().hash())
    return pl.concat(part.join(wanted, "id", "semi").select("id", words=words) for part in items(["id", "turns"]))
