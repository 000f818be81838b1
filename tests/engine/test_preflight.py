import pytest

from tests.support.product import ROOT
from toqb_ray.corpora.files import find_files
from toqb_ray.engine.preflight import draft_job, gold_notices, load_tasks
from toqb_ray.settings import load_settings


@pytest.mark.parametrize(
    ("annotated", "model", "warned"), [(False, None, True), (False, "m", False), (True, None, False)]
)
def test_the_embedded_model_says_beforehand_that_a_bare_log_gets_no_gold(tmp_path, annotated, model, warned):
    (bare := tmp_path / "chat.csv").write_text("id,speaker,text,service\n1,user,A taxi to Yew Mill.,taxi\n")
    source = ROOT / "examples/taxi.json" if annotated else bare
    settings = load_settings(None, {"domains": "taxi_single", "input": str(source), "model": model})
    notices = gold_notices(settings, draft_job(settings, load_tasks(settings), None), find_files(settings.input))
    assert any("no gold" in notice for notice in notices) == warned
