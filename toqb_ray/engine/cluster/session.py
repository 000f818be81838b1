"""Getting a Ray to run on: the user's cluster, or a private one that lives as long as the run."""

import logging
import os
import secrets
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toqb_ray.errors import UsageError

_REAL_HOME = "TOQB_REAL_HOME"
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
ON_LOOPBACK = _QUIET | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_LONGEST_TEMP_PATH = 16
"""Ray's sockets lie under its temporary folder, and a socket's path is limited to about 100 bytes."""
_OBJECT_STORE_BYTES = 2**30


def in_session() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextmanager
def ray_session(address: str | None, cpus: int | None) -> Iterator[None]:
    """A session that the caller has is used as it is. A private Ray offers `cpus`, or as many as it finds."""
    if in_session():
        yield
    else:
        with _joined(address) if address else _private(cpus):
            yield


def private_home(folder: str) -> dict[str, str]:
    """Make the folder a home for Ray's own processes. Returns the variables that send them there."""
    # Unless its home has this file, Ray asks cloud metadata addresses where it is running.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": folder, _REAL_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}


def restore_home() -> None:
    """In a private Ray's process, find the user's AWS files and model cache again."""
    if home := os.environ.pop(_REAL_HOME, None):
        os.environ["HOME"] = home


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address.startswith(("http://", "https://", "ray://")):
        raise UsageError(f"{address} is for sending work from outside the cluster. Use `toqb submit` with http://…")
    with _environment(_QUIET):
        import ray

        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise UsageError(f"Cannot join the Ray cluster at {address}: {error} Check --address.") from None
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _private(cpus: int | None) -> Iterator[None]:
    parent = None if len(tempfile.gettempdir()) <= _LONGEST_TEMP_PATH or os.name == "nt" else "/tmp"
    with tempfile.TemporaryDirectory(prefix="toqb-", dir=parent, ignore_cleanup_errors=True) as folder:
        Path(folder, "token").write_text(secrets.token_hex(32))
        with _environment(ON_LOOPBACK | {"RAY_AUTH_TOKEN_PATH": f"{folder}/token"}):
            import ray
            from ray._private import ray_constants
            from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

            # Ray reads its token once a process, and the caller may use a Ray of their own before or after ours.
            forget_token = AuthenticationTokenLoader.instance().reset_cache
            forget_token()

            # The variable above selects loopback, but comes too late where the caller has imported Ray.
            routable, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
            try:
                with _environment(private_home(folder)):
                    ray.init(
                        address="local",
                        num_cpus=cpus,
                        num_gpus=0,
                        object_store_memory=_OBJECT_STORE_BYTES,
                        include_dashboard=False,
                        logging_level=logging.ERROR,
                        log_to_driver=False,
                        _temp_dir=folder,
                    )
                yield
            finally:
                ray.shutdown()
                ray_constants.ENABLE_RAY_CLUSTER = routable
                forget_token()


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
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
