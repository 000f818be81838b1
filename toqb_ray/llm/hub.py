"""Model files from the Hugging Face hub, and the copies that are made ready to run."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from toqb_ray.errors import StoreError, UsageError
from toqb_ray.paths import cache_folder


def model_files(model: str, names: Sequence[str], size: str) -> Path:
    """The folder that holds the named files. Needs the network only the first time."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import

    try:
        cached = [try_to_load_from_cache(model, name) for name in names]
        paths = cached if all(isinstance(path, str) for path in cached) else [hf_hub_download(model, n) for n in names]
    except Exception as error:  # the hub's client lets its transport's errors through
        raise UsageError(
            f"Cannot download {model} ({size}): {error} Check the network. For a closed one, run `toqb fetch models` "
            f"on another machine, and copy the folders that it prints to {cache_folder()}."
        ) from None
    return Path(str(paths[0])).parent


def kept_model(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder in our cache with all that a model needs, so that it can be copied to another machine."""
    if (folder := cache_folder() / name).is_dir():
        return folder
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # A node's tasks start together, and each conversion takes a gigabyte.
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if not folder.is_dir():
                (draft := Path(scratch, "model")).mkdir()
                fill(draft)
                draft.rename(folder)
    except OSError as error:
        raise StoreError(f"Cannot write {folder}: {error.strerror}. Free space, or set XDG_CACHE_HOME.") from None
    return folder
