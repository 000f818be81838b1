"""Erasing a dialogue's answers from a journal. Each function returns how many went."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

import polars as pl

from toqb_ray.store import journal
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.forget.dialogue_rows import ItemRow
from toqb_ray.store.objects.protocol import Store, fetch
from toqb_ray.store.partitions import Partition


def erase_answers(store: Store, folders: Iterable[Partition], is_about: Callable[[str, str], bool]) -> int:
    """`is_about` takes the marks of an item's id and content. A cut-off line could be anyone's, so it goes too."""

    def goes(answer: journal.Answer | None) -> bool:
        return answer is None or (bool(answer.about) and is_about(*answer.about))

    return sum(_rewrite(store, journal.read_folder(store, folder).items(), goes) for folder in folders)


def erase_marked_answers(store: Store, marks: set[str]) -> int:
    """Searches the whole journal, so it finds answers that have no row."""
    folders = journal.list_contents(store).folders if marks else ()
    return erase_answers(store, folders, lambda *about: not marks.isdisjoint(about))


def erase_format_1_answers(dataset: Dataset, segments: Sequence[str], rows: Sequence[ItemRow]) -> int:
    """These name no item. So for each of the rows' candidates, the keys of the answers closest to its text go."""
    store, queries = dataset.store, _own_queries(dataset, rows)
    by_excess: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for answer in filter(None, map(journal.parse, journal.lines_of(data for _, data in fetch(store, segments, 2)))):
        for text in (choice.text for choice in answer.choices):
            for query in (query for query in queries if query in text):
                by_excess[query][len(text) - len(query)].add(answer.key)
    keys = {key for found in by_excess.values() for key in found[min(found)]}
    return _rewrite(store, fetch(store, segments, 2), lambda answer: answer is not None and answer.key in keys)


def _own_queries(dataset: Dataset, rows: Collection[ItemRow]) -> set[str]:
    """The rows' candidates, less any that another row has too: those tell nothing of one dialogue."""
    ids = {name: [row.id for row in rows if row.domain == name] for name in dataset.domains()}
    own = {one["query"] for name in ids for one in dataset.rows(name, "candidates", ids[name])}
    for name in ids:
        for part in dataset.parts(name, "candidates", ["id", "query"]):
            own.difference_update(part.filter(~pl.col("id").is_in(ids[name]))["query"])
    return own - {""}


def _rewrite(
    store: Store, segments: Iterable[tuple[str, bytes | None]], goes: Callable[[journal.Answer | None], bool]
) -> int:
    """Replaces the segments in place."""
    erased = 0
    for name, data in segments:
        lines = list(journal.lines_of([data]))
        if len(kept := [line for line in lines if not goes(journal.parse(line))]) < len(lines):
            store.put(name, journal.joined(kept))
            erased += len(lines) - len(kept)
    return erased
