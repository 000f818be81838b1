"""Batches as files in a folder of the user's, who has them answered elsewhere."""

from collections import defaultdict
from collections.abc import Callable

from toqb_ray.corpora.content import decoded_text
from toqb_ray.engine.batches.record import BatchRecord
from toqb_ray.llm.batch_lines import Result, read_results
from toqb_ray.store.locations import open_store

REQUESTS, RESULTS = ".requests.jsonl", ".results.jsonl"


def write_requests(folder: str, name: str, lines: bytes) -> None:
    open_store(folder).put(name + REQUESTS, lines)


def take_in_files(record: BatchRecord, folder: str, note: Callable[[str], None]) -> list[str]:
    """Any results file may hold any batch's lines. Returns the names of the batches that are still awaited."""
    store = open_store(folder)
    present = store.sizes()
    found: dict[str, list[Result]] = defaultdict(list)
    for file in (name for name in present if name.endswith(RESULTS)):
        path = f"{folder}/{file}"
        results = list(read_results(decoded_text(path, store.get(file) or b"").split("\n")))
        ours = [one for one in results if one and one.custom_id.rpartition("-")[0] in record.batches]
        for one in ours:
            found[one.custom_id.rpartition("-")[0]].append(one)
        if len(ours) < len(results) and file.removesuffix(RESULTS) in record.out:
            note(f"{path}: {len(results) - len(ours):,} of {len(results):,} lines answer nothing that was asked.")
    for name in [name for name, batch in record.batches.items() if batch.folder]:
        is_awaited = record.batches[name].is_out and name + REQUESTS in present and name + RESULTS not in present
        if found[name] or (name in record.out and not is_awaited):
            record.take_in(name, found[name])
    return [name for name, batch in record.out.items() if batch.folder]


def how_to_answer(folder: str, names: list[str]) -> str:
    files = [f"  {folder}/{name}{REQUESTS}" for name in names]
    advice = f"Put each one's results beside it, as NAME{RESULTS}. Deleting one has its requests written again."
    return "\n".join(["These requests await their results:", *files, advice])
