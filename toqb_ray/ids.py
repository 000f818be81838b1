"""Names that follow from content, and names that are new."""

import re
import secrets
from hashlib import blake2b
from typing import Any

import msgspec

PLAIN = "plain"
"""What a query that is no variant is called, where it needs a name."""
VARIANT_MARK = "~"

_encode = msgspec.json.Encoder(order="deterministic").encode
_OF_TEXT = re.compile(r"text#[0-9a-f]{12}")
_OF_PLACE = re.compile(r".+\.(jsonl?|ndjson|parquet|[ct]sv|txt|log|zip|gz)#\d+", re.IGNORECASE)


def digest(*parts: Any) -> str:
    return blake2b(_encode(parts), digest_size=16).hexdigest()


def anonymous_id(texts: list[str]) -> str:
    """For a dialogue that has no id of its own."""
    return f"text#{digest(texts)[:12]}"


def is_anonymous(dialogue_id: str) -> bool:
    return "#" in dialogue_id and (is_place(dialogue_id) or _OF_TEXT.fullmatch(dialogue_id) is not None)


def is_place(dialogue_id: str) -> bool:
    """A file and a number name a malformed record with no id, and in format 1 any such record."""
    return _OF_PLACE.fullmatch(dialogue_id) is not None


def variant_id(plain: str, variant: str | None) -> str:
    return f"{plain}{VARIANT_MARK}{variant}" if variant else plain


def plain_id(row_id: str, variant: str | None) -> str:
    return row_id.removesuffix(variant_id("", variant))


def id_mark(row_id: str) -> str:
    """Marks stand for a dialogue where none of its data may stay."""
    return digest(row_id)[:16]


def content_mark(dialogue_id: str, text_digest: str) -> str:
    return digest("" if is_anonymous(dialogue_id) else dialogue_id, text_digest)[:16]


def file_mark(file: str, dialogue_id: str = "") -> str:
    """A dialogue that is named by its text is the same one in any file."""
    return digest("" if _OF_TEXT.fullmatch(dialogue_id) else file)[:16]


def new_id() -> str:
    return secrets.token_hex(8)
