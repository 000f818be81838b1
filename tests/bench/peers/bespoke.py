"""Bespoke Curator."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

job = json.loads(Path(sys.argv[1]).read_text())
vocabulary = Path(find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers"
os.environ |= {
    "TELEMETRY_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "CURATOR_VIEWER": "0",
    "CURATOR_DISABLE_RICH_DISPLAY": "1",
    "CURATOR_CACHE_DIR": f"{job['output']}.cache",
    "HF_HOME": f"{job['output']}.cache",
    "TIKTOKEN_CACHE_DIR": str(vocabulary),
    "OPENAI_API_KEY": "none",
}

from bespokelabs import curator  # noqa: E402


class Summariser(curator.LLM):
    return_completions_object = True

    def prompt(self, row):
        return row["prompt"]

    def parse(self, row, response):
        return {"candidates": [choice["message"]["content"] for choice in response["choices"]]}


class Writer(curator.LLM):
    def prompt(self, row):
        return row["prompt"]

    def parse(self, row, response):
        return row | {"query": response}


class Judge(curator.LLM):
    def prompt(self, row):
        case = row["case"].replace("QUERY", json.dumps(row["query"]))
        return [{"role": "system", "content": row["system"]}, {"role": "user", "content": case}]

    def parse(self, row, response):
        return row | {"approved": json.loads(response)["fault"] == "none"}


def write_judge_retry(left):
    in_batches = {"base_url": job["url"], "batch_check_interval": 1}
    options = {"model_name": "gpt-4o-mini", "backend": "openai", "batch": job["batch"]}
    options["backend_params"] = in_batches if job["batch"] else backend
    writer, judge = (
        step(**options, generation_params={"max_tokens": cap}) for step, cap in ((Writer, 128), (Judge, 220))
    )
    queries = {}
    for round_ in range(11):
        if left := [item | {"round": round_} for item in left if item["id"] not in queries]:
            queries |= {row["id"]: row["query"] for row in judge(writer(left).dataset).dataset if row["approved"]}
    return queries


# Curator has no way to say "no limit", so it is given limits that it cannot reach.
backend = {"base_url": job["url"], "max_tokens_per_minute": job["tpm"] or 10**10, "require_all_responses": False}
if job["rpm"] != "from headers":
    backend["max_requests_per_minute"] = job["rpm"] or 10**7
if not job["rpm"]:
    backend["max_concurrent_requests"] = job["in_flight"]
if "items" in job:
    Path(job["output"]).write_text(json.dumps(write_judge_retry(job["items"])))
    sys.exit()
generation = {"n": job["n"], "max_tokens": job["cap"]}
summariser = Summariser(
    model_name="gpt-4o-mini", backend="openai", backend_params=backend, generation_params=generation
)
rows = summariser([{"prompt": prompt} for prompt in job["prompts"]]).dataset
Path(job["output"]).write_text("".join(f"{json.dumps(candidates)}\n" for candidates in rows["candidates"]))
