"""Where something stands in a parsed text. Positions count terms, not characters."""

from msgspec import Struct

Span = tuple[int, int]


class Mention(Struct, frozen=True, gc=False):
    start: int
    end: int

    @property
    def span(self) -> Span:
        return self.start, self.end
