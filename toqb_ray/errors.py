"""The errors that are shown to a user as a message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """Bad arguments, configuration or input. The message names the cause and the remedy."""


class StoreError(UsageError):
    """A folder or bucket could not be read or written."""


class DamagedFile(StoreError):
    """Trying again will not help."""


class MissingPart(DamagedFile):
    """Unless a newer commit no longer lists it."""


class LockLost(StoreError):
    """Another run took this one for dead, as after a laptop's sleep. The output is now the other's."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """The remedy for a name that is not among the valid ones."""
    names = sorted(valid)
    close = get_close_matches(name, [one for one in names if one.startswith(name)] or names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."
