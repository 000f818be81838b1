"""Where the product's own files are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent


def shipped(name: str) -> Path:
    """A wheel carries such a file inside the package, and a checkout has it beside."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "toqb")
