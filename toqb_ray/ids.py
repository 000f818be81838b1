"""Names that follow from content, and names that are new."""

import secrets
from hashlib import blake2b
from typing import Any

import msgspec

_encode = msgspec.json.Encoder(order="deterministic").encode


def digest(*parts: Any) -> str:
    return blake2b(_encode(parts), digest_size=16).hexdigest()


def new_id() -> str:
    return secrets.token_hex(8)
