"""Answers each real dialogue with the query that the published benchmark has for it."""

import json

from tests.support.product import CORPORA
from toqb_ray.corpora.files import read_all
from toqb_ray.tasks.preprocess import as_text


class Replay:
    def __init__(self, inputs):
        files = (CORPORA / "toqb-2023").glob("aligned_*.jsonl")
        rows = (json.loads(line) for file in files for line in file.read_text().splitlines())
        published = {row["dialogue_id"]: row["query"] for row in rows}
        self._queries = {
            as_text(dialogue.turns, option): published[dialogue.id]
            for dialogue in read_all(map(str, inputs))
            for option in ("user_and_system", "user", "user_unlabelled")
            if dialogue.id in published
        }

    def __call__(self, body):
        dialogue = body["messages"][-1]["content"].partition("[Dialogue]:\n")[2].partition("\n\n")[0]
        return self._queries.get(dialogue, "I cannot summarise this dialogue.")
