"""The scorings that an output keeps side by side, each a JSON file: by domain, its scores and its `rows`."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from toqb_ray.ids import digest
from toqb_ray.store.layout import EVALUATIONS
from toqb_ray.store.objects.protocol import Store

_ENDING = ".scoring.json"


def scoring_file(name: str) -> str:
    """A name may be any text, such as a branch's."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).lstrip(".-")[:100]
    return f"{EVALUATIONS}/{plain if plain == name else f'{plain}-{digest(name)[:8]}'}{_ENDING}"


def write_scoring(store: Store, name: str, domains: Mapping[str, Any]) -> str:
    store.put(scoring_file(name), msgspec.json.encode(domains) + b"\n")
    return f"{store.root}/{scoring_file(name)}"


def erase_rows(store: Store, goes: Callable[[str, dict[str, Any]], bool]) -> None:
    """`goes` takes a domain and a row. A file that cannot be read cannot say whose its rows are, so it goes whole."""
    for file in (file for file in store.sizes(EVALUATIONS) if file.endswith(_ENDING)):
        try:
            domains = msgspec.json.decode(store.get(file) or b"")
            kept = {
                name: own | {"rows": [row for row in own["rows"] if not goes(name, row)]}
                for name, own in domains.items()
            }
        except (ValueError, KeyError, TypeError, AttributeError):
            store.delete([file])
        else:
            if kept != domains:
                store.put(file, msgspec.json.encode(kept) + b"\n")
