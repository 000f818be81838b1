"""The requests that a pass has left, as files that keep to a provider's limits and the budget."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from toqb_ray.engine.batches.record import LineInfo
from toqb_ray.ids import new_id
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http import batch_lines
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.spend import Amount
from toqb_ray.store.partitions import Partition
from toqb_ray.tasks.rounds.bundles import Bundle


class PlannedLine(NamedTuple):
    partition: Partition
    bundle: Bundle
    most: Amount
    """What it can cost."""


@dataclass
class BatchFile:
    name: str
    lines: list[bytes] = field(default_factory=list)
    infos: list[LineInfo] = field(default_factory=list)
    size: int = 0
    prompt_tokens: int = 0
    """Providers limit their queues by these."""
    most: Amount = field(default_factory=Amount)


def plan_lines(partition: Partition, bundle: Bundle, endpoint: Endpoint, dialect: Dialect) -> Iterator[PlannedLine]:
    for request in dialect.split(replace(bundle.request, model=endpoint.model or "")):
        most = endpoint.most(request.most_prompt_tokens, request.n * request.cap, in_a_batch=True)
        yield PlannedLine(partition, replace(bundle, request=request), most)


def pack(
    lines: Iterable[PlannedLine], dialect: Dialect, prefix: str, room: Callable[[], tuple[Amount, float]]
) -> Iterator[BatchFile]:
    """`room` gives the budget that is left and the tokens that a file may have, which each file sent may change."""

    def new_file() -> tuple[BatchFile, Amount, float]:
        return BatchFile(f"{prefix}-{new_id()[:10]}"), *room()

    file, budget, most_tokens = new_file()
    for partition, bundle, most in lines:
        body, tokens = dialect.body(bundle.request), bundle.request.prompt_tokens
        is_full = len(file.lines) == batch_lines.MOST_LINES or file.size + len(body) > batch_lines.MOST_BYTES
        if file.lines and (is_full or file.prompt_tokens + tokens > most_tokens):
            yield file
            file, budget, most_tokens = new_file()
        if budget.covers(file.most + most):
            file.lines.append(line := batch_lines.request_line(f"{file.name}-{len(file.lines)}", body))
            file.infos.append(LineInfo.of(partition, bundle))
            file.size += len(line)
            file.prompt_tokens += tokens
            file.most += most
    if file.lines:
        yield file
