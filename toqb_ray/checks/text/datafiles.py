"""The TOML files that hold the checks' word lists and patterns."""

import tomllib
from pathlib import Path
from typing import Any


def read_data(name: str) -> dict[str, Any]:
    """`name` is the file's path within `checks`."""
    return tomllib.loads((Path(__file__).parents[1] / name).read_text(encoding="utf-8"))
