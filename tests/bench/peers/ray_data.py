"""Ray Data's HTTP processor, on the same private Ray as the product."""

import json
import os
import sys
from pathlib import Path

from toqb_ray.engine.cluster.session import ray_session

job = json.loads(Path(sys.argv[1]).read_text())
os.environ["RAY_DATA_DEFAULT_ASYNC_BATCH_UDF_MAX_CONCURRENCY"] = str(job["in_flight"] // 2)


def request(row):
    messages = [{"role": "user", "content": row["prompt"]}]
    return {"payload": {"model": "sim", "messages": messages, "n": job["n"], "max_tokens": job["cap"]}}


def candidates(row):
    return {"candidates": json.dumps([choice["message"]["content"] for choice in row["http_response"]["choices"]])}


with ray_session(None, 4):
    import ray
    from ray.data.llm import HttpRequestProcessorConfig, build_processor

    config = HttpRequestProcessorConfig(url=f"{job['url']}/chat/completions", concurrency=2)
    processor = build_processor(config, preprocess=request, postprocess=candidates)
    rows = processor(ray.data.from_items([{"prompt": prompt} for prompt in job["prompts"]])).take_all()
    Path(job["output"]).write_text("".join(f"{row['candidates']}\n" for row in rows))
