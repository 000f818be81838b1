import pytest

from toqb_ray.errors import UsageError
from toqb_ray.settings import load_settings


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)


def test_a_run_files_paths_start_at_the_file_that_gives_them_and_flags_win(tmp_path):
    write(tmp_path / "shared", base="input: data\ndomains: [food, cabs.yaml]\nrpm: 10\nmodel: a")
    write(tmp_path, run="extends: shared/base.yaml\noutput: out\nmodel: b")
    settings = load_settings(tmp_path / "run.yaml", {"rpm": "20", "tpm": None})
    assert (settings.input, settings.output) == ((f"{tmp_path}/shared/data",), f"{tmp_path}/out")
    assert (settings.domains, settings.model, settings.rpm) == (("food", f"{tmp_path}/shared/cabs.yaml"), "b", 20)


def test_a_key_named_for_one_endpoint_does_not_follow_the_run_to_another(tmp_path):
    write(tmp_path, own="base_url: http://a/v1\nmodel: m\napi_key_env: KEY", openai="model: m\napi_key_env: KEY")
    assert load_settings(tmp_path / "own.yaml", {"base_url": "http://a/v1"}).api_key_env == "KEY"
    for name in ("own", "openai"):
        assert load_settings(tmp_path / f"{name}.yaml", {"base_url": "http://b/v1"}).api_key_env is None


def test_a_judges_key_stays_with_its_endpoint_too(tmp_path):
    write(tmp_path, run="base_url: http://a/v1\nmodel: m\njudge: {model: big, api_key_env: KEY}")
    write(tmp_path, child="extends: run.yaml\njudge: {base_url: http://b/v1}")
    assert load_settings(tmp_path / "run.yaml", {}).own_judge().api_key_env == "KEY"
    assert load_settings(tmp_path / "run.yaml", {"base_url": "http://b/v1"}).own_judge().api_key_env is None
    assert load_settings(tmp_path / "child.yaml", {}).own_judge().api_key_env is None


def test_a_price_does_not_follow_the_run_to_another_model(tmp_path):
    write(tmp_path, run="model: small\nprice: {input: 1, output: 2}\nbudget_usd: 5")
    assert load_settings(tmp_path / "run.yaml", {"model": "small"}).price
    with pytest.raises(UsageError, match="no price is listed"):
        load_settings(tmp_path / "run.yaml", {"model": "large"})


def test_an_unset_variable_in_place_of_a_url_does_not_mean_openai():
    with pytest.raises(UsageError, match="give a URL"):
        load_settings(None, {"base_url": "", "model": "m"})


def test_patience_outlasts_the_timeout_unless_it_is_given():
    assert [load_settings(None, given).patience for given in ({}, {"timeout": "600"}, {"patience": 5})] == [180, 660, 5]


def test_another_model_is_not_asked_for_under_the_files_alias_for_its_own(tmp_path):
    (tmp_path / "run.yaml").write_text("model: big\nendpoints: [{base_url: 'http://127.0.0.1:9/v1', model: big-eu}]")
    asked = [load_settings(tmp_path / "run.yaml", {"model": name}).generators()[0].model for name in ("big", "small")]
    assert asked == ["big-eu", "small"]
