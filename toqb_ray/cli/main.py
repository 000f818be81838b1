"""The `toqb` command."""

import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from toqb_ray.cli.arguments import build_parser
from toqb_ray.errors import UsageError, nearest

FELL_SHORT, BAD_USAGE, STOPPED_EARLY, INTERRUPTED = 1, 2, 3, 130


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    options, unknown = build_parser().parse_known_args(arguments)
    if unknown:
        flags = re.findall(r"--[\w-]+", options.parser.format_usage())
        options.parser.error(f"{unknown[0]} is not one of its options. {nearest(unknown[0].partition('=')[0], flags)}")
    gc.set_threshold(50_000)  # with a corpus in memory, the collector's usual pace can double a command's time
    options.arguments = list(sys.argv[1:] if arguments is None else arguments)
    module, _, function = options.handler.partition(":")
    try:
        return int(getattr(import_module(f"toqb_ray.cli.{module}"), function)(options) or 0)
    except UsageError as error:
        from toqb_ray.cli.terminal import say

        say(f"Error: {error}", "red")
        return BAD_USAGE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # `toqb … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
