"""How fast each kind of input is read."""

import sys
import tempfile
from pathlib import Path

import msgspec
import polars as pl

from tests.bench.measure import measure
from tests.bench.result import Result, tabulate
from tests.support.product import CORPORA
from tests.support.rides import Ride, ride_id

_COUNT = """
import sys
from pathlib import Path
from toqb_ray.corpora.files import read_all
Path(sys.argv[2]).write_text(str(sum(hasattr(one, "turns") for one in read_all([sys.argv[1]]))))
"""
_NOON = 1_800_014_400


def reading(smoke):
    """The time and peak memory of one process that reads an input from start to end, with its imports.

    SGD is by Rastogi et al. (2020). The other inputs are made-up taxi dialogues of eight turns. A run reads
    [a large input](corpora.md#large-inputs) on several cores.
    """
    size = 30 if smoke else 60_000

    def row(name, path, expected):
        measured = measure([sys.executable, "-c", _COUNT, path, counted])
        count = int(counted.read_text())
        assert expected in (None, count), f"{name}: {count} dialogues were read, of {expected}"
        megabytes = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6
        times = f"{measured.seconds:.1f}", round(count / measured.seconds)
        return name, round(megabytes), count, *times, round(measured.memory["driver"])

    with tempfile.TemporaryDirectory() as folder:
        counted, sgd = Path(folder, "count"), CORPORA / ("sgd/dev/dialogues_001.json" if smoke else "sgd")
        inputs = [("SGD, gzipped", sgd, None), *_inputs(Path(folder), size)]
        headings = ["Input", "MB", "Dialogues", "Seconds", "Dialogues a second", "Memory, MB"]
        return Result([tabulate("One run each", headings, (row(*one) for one in inputs))])


def _inputs(folder, size):
    """Each one's name, file and number of dialogues."""

    def lines(name, records):
        (folder / name).write_bytes(msgspec.json.Encoder().encode_lines(list(records)))
        return folder / name

    chats = {ride_id(number): _messages(number) for number in range(size)}
    third = dict(list(chats.items())[: size // 3])
    for title, key in (("Chat log, JSON Lines", "id"), ("The same, grouped by `conversation_id`", "conversation_id")):
        yield title, lines(f"{key}.jsonl", ({key: name, "messages": said} for name, said in chats.items())), size
    traces = (
        {"sessionId": name, "type": "GENERATION", "startTime": _NOON + at, "input": said[:at], "output": said[at]}
        for name, said in third.items()
        for at in range(1, len(said), 2)
    )
    yield "Langfuse traces, a call an answer", lines("traces.jsonl", traces), len(third)

    turns = [(name, at, one["role"], one["content"]) for name, said in chats.items() for at, one in enumerate(said)]
    frame = pl.DataFrame(turns, ["dialogue_id", "turn", "speaker", "text"], orient="row")
    frame.write_csv(folder / "turns.csv")
    yield "Table, CSV", folder / "turns.csv", size
    frame.sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "shuffled.csv")
    yield "The same, rows shuffled", folder / "shuffled.csv", size
    frame.write_parquet(folder / "turns.parquet")
    yield "The same, Parquet", folder / "turns.parquet", size
    timed = frame.with_columns(timestamp=pl.from_epoch(_NOON + pl.col("turn"))).drop("turn")
    timed.filter(pl.col("dialogue_id").is_in(list(third))).write_excel(folder / "turns.xlsx")
    yield "Table with timestamps, .xlsx", folder / "turns.xlsx", len(third)


def _messages(number):
    roles = {"USER": "user", "SYSTEM": "assistant"}
    turns = Ride.numbered(number).record("")["turns"]
    return [{"role": roles[turn["speaker"]], "content": turn["utterance"]} for turn in turns]
