"""The requests that a pass has left, as files that keep to a provider's limits and the budget."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from toqb_ray.engine.batches.record import Slip
from toqb_ray.ids import new_id
from toqb_ray.llm.endpoint import Endpoint
from toqb_ray.llm.http import batch_lines
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.spend import Amount
from toqb_ray.store.partitions import Partition
from toqb_ray.tasks.rounds.bundles import Bundle


@dataclass
class Pack:
    name: str
    lines: list[bytes] = field(default_factory=list)
    slips: list[Slip] = field(default_factory=list)
    size: int = 0
    tokens: int = 0
    """Of its prompts, by which providers limit their queues."""
    most: Amount = field(default_factory=Amount)


def packs(
    bundles: Iterable[tuple[Partition, Bundle]],
    endpoint: Endpoint,
    dialect: Dialect,
    prefix: str,
    room: Callable[[], tuple[Amount, float]],
) -> Iterator[Pack]:
    """`room` gives the budget that is left and the tokens that a file may have, which each file sent may change."""

    def begun() -> tuple[Pack, Amount, float]:
        return Pack(f"{prefix}-{new_id()[:10]}"), *room()

    pack, budget, most_tokens = begun()
    for partition, whole in bundles:
        for bundle in _by_n(whole, endpoint, dialect):
            request, body = bundle.request, dialect.body(bundle.request)
            is_full = len(pack.lines) == batch_lines.MOST_LINES or pack.size + len(body) > batch_lines.MOST_BYTES
            if pack.lines and (is_full or pack.tokens + request.prompt_tokens > most_tokens):
                yield pack
                pack, budget, most_tokens = begun()
            most = pack.most + endpoint.most(request.most_prompt_tokens, request.n * request.cap, in_a_batch=True)
            if budget.covers(most):
                pack.lines.append(line := batch_lines.request_line(f"{pack.name}-{len(pack.lines)}", body))
                pack.slips.append(Slip.of(partition, bundle))
                pack.size, pack.tokens, pack.most = pack.size + len(line), pack.tokens + request.prompt_tokens, most
    if pack.lines:
        yield pack


def _by_n(bundle: Bundle, endpoint: Endpoint, dialect: Dialect) -> Iterator[Bundle]:
    """All of a round's candidates are asked for at once, since topping them up would take another exchange."""
    request = replace(bundle.request, model=endpoint.model or "", cap=min(bundle.request.cap, dialect.most_cap))
    for start in range(0, request.n, dialect.most_n):
        yield replace(bundle, request=replace(request, n=min(dialect.most_n, request.n - start)))
