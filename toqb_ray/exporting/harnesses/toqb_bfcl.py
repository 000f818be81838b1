"""Runs `bfcl generate` and `bfcl evaluate` on the exported queries. Written by `toqb export`.

BFCL reads questions only from its own package. This points it at a copy that has ours, and leaves the package alone.
"""

import argparse
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
DATA = HERE / "toqb_bfcl_data"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `bfcl generate`.")
    parser.add_argument("--model", required=True, help="one of `bfcl models`")
    options, others = parser.parse_known_args()
    questions = sorted(DATA.glob("*.json"))
    categories = ",".join(file.stem.removeprefix("BFCL_v4_") for file in questions)
    # BFCL reuses a stored answer by its question's number, which another export gives to another query.
    version = hashlib.sha256(b"".join(file.read_bytes() for file in questions)).hexdigest()[:8]
    os.environ["BFCL_PROJECT_ROOT"] = str(HERE / "toqb_bfcl_results" / version)

    from bfcl_eval.constants import eval_config

    with tempfile.TemporaryDirectory() as folder:
        for source in (eval_config.PROMPT_PATH, DATA):  # its summary counts every category's questions
            shutil.copytree(source, folder, dirs_exist_ok=True)
        eval_config.PROMPT_PATH, eval_config.POSSIBLE_ANSWER_PATH = Path(folder), Path(folder, "possible_answer")

        from bfcl_eval.__main__ import cli

        chosen = ["--model", options.model, "--test-category", categories]
        cli(["generate", *chosen, *others], standalone_mode=False)
        cli(["evaluate", *chosen], standalone_mode=False)


if __name__ == "__main__":
    main()
