"""Runs benchmarks, saves each one's result, and rewrites docs/measurements.md and the README's headlines."""

import argparse
import subprocess
import sys
import time

from scripts.generate import measured, write
from tests.bench.page import BENCHMARKS, headlines, rendered
from tests.bench.result import Incomplete, save, stamped

ON_REQUEST = ["slow_endpoint", "million", "examples_for_slots"]


def run(name, smoke):
    began = time.monotonic()
    try:
        saved = stamped(name, BENCHMARKS[name](smoke))
    except Incomplete as error:
        sys.exit(f"{name} is not saved. {error}")
    print(rendered(name, saved), headlines({name: saved}), f"{name} took {time.monotonic() - began:.0f} s.", sep="\n")
    if not smoke:
        save(name, saved)
        write(measured())


def main():
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    choices = f"{', '.join(BENCHMARKS)} (all but {', '.join(ON_REQUEST)})"
    parser.add_argument("names", nargs="*", metavar="NAME", help=choices)
    parser.add_argument("--smoke", action="store_true", help="run at a tiny size, and save nothing")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}")
    names = options.names or [name for name in BENCHMARKS if name not in ON_REQUEST]
    if len(names) == 1:
        return run(names[0], options.smoke)
    # A process each, so that none inherits another's memory or variables, and one that fails stops no other.
    alone = [sys.executable, "-m", "tests.bench", *["--smoke"] * options.smoke]
    failed = [name for name in names if subprocess.call([*alone, name])]
    return f"Failed: {' '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main())
