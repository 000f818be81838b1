"""From a command's options to settings."""

from argparse import Namespace
from typing import Any

from toqb_ray.settings import Settings, load_settings


def given_flags(options: Namespace) -> dict[str, Any]:
    flags = {name: getattr(options, name, None) for name in Settings.model_fields}
    return flags | {"price": options.price and dict(zip(("input", "output"), options.price, strict=True))}


def settings_from(options: Namespace) -> Settings:
    return load_settings(options.run_file, given_flags(options))
