"""Which partition an item belongs to.

Every item has a bucket for good, from a hash of its dialogue's id. An output of depth D has 2^D partitions, each an
equal run of buckets. The domain is no part of the hash, so all rows and answers of a dialogue lie in one partition.
"""

import math
from hashlib import blake2b

from msgspec import Struct

from toqb_ray.ids import is_anonymous

DEEPEST = 14
BUCKETS = 2**DEEPEST

_FEWEST_ITEMS, _MOST_ITEMS = 512, 16_384
"""In one partition. Small partitions make many files, and a worker holds a few in memory."""


class Partition(Struct, frozen=True, order=True, gc=False):
    depth: int
    index: int

    @classmethod
    def named(cls, name: str) -> "Partition":
        return cls(*map(int, name.split("-")))

    @property
    def name(self) -> str:
        return f"{self.depth:02}-{self.index:05}"

    @property
    def buckets(self) -> range:
        return range(self.index << DEEPEST - self.depth, self.index + 1 << DEEPEST - self.depth)

    def overlapping(self, depth: int) -> range:
        """The indexes of the partitions at another depth that share buckets with this one."""
        return range(index_of(self.buckets[0], depth), index_of(self.buckets[-1], depth) + 1)


def bucket_of(dialogue_id: str, digest: str) -> int:
    """A dialogue with no id goes by its text, since format 1 named such rows by their line."""
    name = digest if is_anonymous(dialogue_id) else dialogue_id
    return int.from_bytes(blake2b(name.encode(), digest_size=2).digest()) >> 16 - DEEPEST


def index_of(bucket: int, depth: int) -> int:
    return bucket >> DEEPEST - depth


def depth_for(items: int, domains: int) -> int:
    """Partitions grow both larger and more. Each has four files a domain, so more domains make them larger."""
    size = min(max(4 * math.sqrt(items * domains), _FEWEST_ITEMS), _MOST_ITEMS)
    return min(math.ceil(math.log2(max(items / size, 1))), DEEPEST)
