"""Model files from the Hugging Face hub."""

from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from toqb_ray.errors import UsageError


def model_files(model: str, names: Sequence[str], size: str) -> Path:
    """The folder that holds them. Needs the network only the first time."""
    try:
        cached = [try_to_load_from_cache(model, name) for name in names]
        paths = cached if all(isinstance(path, str) for path in cached) else [hf_hub_download(model, n) for n in names]
    except Exception as error:  # the hub's client lets its transport's errors through
        raise UsageError(f"Cannot download {model} ({size}): {error} Check the network.") from None
    return Path(str(paths[0])).parent
