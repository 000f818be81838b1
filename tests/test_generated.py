import json

import jsonschema
import pytest
import yaml

from scripts.generate import generated
from tests.support.product import ROOT


def test_the_generated_files_are_current():
    stale = [name for name, text in generated().items() if (ROOT / name).read_text(encoding="utf-8") != text]
    assert not stale, "run `make generate`"


@pytest.mark.parametrize(("kind", "mistake"), [("domain", {"slots": {"at": "tiem"}}), ("run", {"candidates": "many"})])
def test_an_editor_accepts_the_shipped_files_and_marks_mistakes(kind, mistake):
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / f"configs/{kind}.schema.json").read_text()))
    for path in (ROOT / f"configs/{kind}s").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_bytes()))
    assert not validator.is_valid(mistake)
    assert not validator.is_valid({"no_such_key": 1})
