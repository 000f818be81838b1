"""The secret that an output's stand-ins follow from. With another, every prompt would change and be bought again."""

import os
import secrets

from toqb_ray.errors import UsageError
from toqb_ray.ids import digest
from toqb_ray.store.layout import PRIVACY, PRIVACY_KEY
from toqb_ray.store.objects.protocol import Store

KEY_VARIABLE = "TOQB_PRIVACY_KEY"

_FINGERPRINT = f"{PRIVACY}/key-mark"
_SHORTEST = 16
_OF_THIS_PROCESS = secrets.token_hex()
"""A new output's key follows from it, so that all who ask before the key is saved get the same one."""


def given_key() -> str:
    """Empty if the variable is unset or blank."""
    return os.environ.get(KEY_VARIABLE, "").strip()


def fingerprint(key: str) -> str:
    return digest("mark", key)


def is_saved(store: Store) -> bool:
    return store.get(_FINGERPRINT) is not None


def key_for(store: Store | None) -> str:
    """The variable's, the output's, or a new one."""
    if (given := given_key()) and len(given) < _SHORTEST:
        raise UsageError(f"{KEY_VARIABLE} is too short to be a secret. Give it {_SHORTEST} or more random characters.")
    if store is None:
        return given or _OF_THIS_PROCESS
    saved, stored = ((store.get(name) or b"").decode(errors="replace").strip() for name in (_FINGERPRINT, PRIVACY_KEY))
    key = given or stored or digest(_OF_THIS_PROCESS, store.root)
    if saved and saved != fingerprint(key):
        cause = f"{KEY_VARIABLE} is not that key" if given else f"it is not in {store.root}/{PRIVACY_KEY}"
        remedy = "Unset it" if given and stored else f"Set {KEY_VARIABLE} to the key that was used"
        raise UsageError(
            f"The stand-ins for personal data in {store.root} follow from a secret key, and {cause}. With another, "
            f"answers would be bought again. {remedy}, or choose another output."
        )
    return key


def save_key(store: Store) -> None:
    """Called by the output's writer before it buys anything. A given key is saved only as its fingerprint."""
    if not is_saved(store):
        key = key_for(store)
        if not given_key():
            store.put(f"{PRIVACY}/.gitignore", b"key\n")  # an output may be kept in a repository
            store.put(PRIVACY_KEY, f"{key}\n".encode())
        store.put(_FINGERPRINT, f"{fingerprint(key)}\n".encode())
