"""The verifier's floors on the model-labelled sample of docs/verification.md."""

import json

import pytest

from tests.support.product import CORPORA, needs_corpora
from toqb_ray.corpora.files import read_all
from toqb_ray.tasks.audit import audit
from toqb_ray.tasks.domain_files import load_domain
from toqb_ray.tasks.dialogues.task import DialogueTask


@needs_corpora
@pytest.mark.parametrize(
    ("domain", "corpus", "kept", "caught"),
    [
        ("taxi_single", "multiwoz22", 0.97, 0.95),
        ("taxi_multi", "multiwoz22", 0.90, 0.90),
        ("food", "taskmaster2/food-ordering.json", 0.90, 0.85),
    ],
)
def test_faithful_queries_are_kept_and_faulty_ones_caught(domain, corpus, kept, caught):
    rows = [json.loads(line) for line in (CORPORA / f"faithfulness/{domain}.jsonl").read_bytes().splitlines()]
    verdicts = list(audit(DialogueTask(load_domain(domain)), read_all([str(CORPORA / corpus)]), rows))
    for faithful, floor in ((True, kept), (False, caught)):
        agreed = [
            verdict.ok == faithful for row, verdict in zip(rows, verdicts, strict=True) if row["faithful"] == faithful
        ]
        assert sum(agreed) >= floor * len(agreed)
