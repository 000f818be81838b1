"""Task-oriented dialogues in, verified one-shot queries out."""

from toqb_ray.api import evaluate, export, load, run, verify
from toqb_ray.errors import UsageError
from toqb_ray.version import __version__

__all__ = ["UsageError", "__version__", "evaluate", "export", "load", "run", "verify"]
