"""The variables that keep Ray quiet, on loopback and out of the user's home."""

import os
import site
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_REAL_HOME = "TOQB_REAL_HOME"
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it takes SIGTERM for a crash
}
ON_LOOPBACK = QUIET | {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # with usage stats off, a head still reports that they are off
}


def private_home(folder: str) -> dict[str, str]:
    """Make the folder a home for Ray's own processes. Returns the variables that send them there."""
    # Unless its home has this file, Ray asks cloud metadata addresses where it is running.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": folder, _REAL_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}


def private_temp(folder: str) -> dict[str, str]:
    """Returns the variable that keeps our cluster's address out of the file by which Ray finds the user's own."""
    Path(folder, "ray").mkdir()
    return {"RAY_TMPDIR": folder}


def restore_home() -> None:
    """In a private Ray's process, find the user's AWS files and model cache again."""
    if home := os.environ.pop(_REAL_HOME, None):
        os.environ["HOME"] = home


@contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
