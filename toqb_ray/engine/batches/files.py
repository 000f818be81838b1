"""Batches as files in a folder of the user's, who has them answered elsewhere."""

from collections import defaultdict
from collections.abc import Callable

from toqb_ray.engine.batches.record import BatchRecord
from toqb_ray.errors import UsageError
from toqb_ray.llm.http.batch_lines import BatchResult, read_results
from toqb_ray.store.objects.locations import open_store

REQUESTS, RESULTS = ".requests.jsonl", ".results.jsonl"


def write_requests(folder: str, name: str, lines: bytes) -> str:
    open_store(folder).put(name + REQUESTS, lines)
    return f"{folder}/{name}{REQUESTS}"


def ingest_files(record: BatchRecord, folder: str | None, note: Callable[[str], None]) -> list[str]:
    """Reads every results file in this folder and in each batch's own. Returns the request files still pending."""
    names = [name for name, batch in record.batches.items() if batch.folder]
    folders = dict.fromkeys(filter(None, [folder if names else None, *(record.batches[name].folder for name in names)]))
    listings = {one: open_store(one).sizes() for one in folders}
    present = {file: one for one in reversed(listings) for file in listings[one]}
    found: dict[str, list[BatchResult]] = defaultdict(list)
    for path, files in listings.items():
        store = open_store(path)
        for file in (name for name in files if name.endswith(RESULTS)):
            results = list(read_results(store.get(file) or b""))
            ours = [one for one in results if one and one.batch in names]
            if file.removesuffix(RESULTS) in record.pending and len(ours) < len(results):
                if not any(results):  # they may be paid for, and only in another form
                    raise UsageError(f"{store.root}/{file} has no line of OpenAI's batch results, in UTF-8. Mend it.")
                note(f"{store.root}/{file}: {len(results) - len(ours):,} of {len(results):,} lines are passed over.")
            for one in ours:
                found[one.batch].append(one)
    for name in names:
        is_awaited = name + REQUESTS in present and name + RESULTS not in present
        if found[name] or (name in record.pending and not is_awaited):
            record.ingest(name, found[name])
    return [f"{present[name + REQUESTS]}/{name}{REQUESTS}" for name in names if name in record.pending]


def how_to_answer(files: list[str]) -> str:
    advice = f"Put each one's results beside it, as NAME{RESULTS}. Deleting one gives it up."
    return "\n".join(["These requests await their results:", *(f"  {file}" for file in files), advice])
