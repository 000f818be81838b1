"""Files that a wheel carries inside the package, and a checkout has beside it."""

from pathlib import Path

PACKAGE = Path(__file__).parent


def shipped(name: str) -> Path:
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name
