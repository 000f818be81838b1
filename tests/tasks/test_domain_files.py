import pytest

from toqb_ray.errors import UsageError
from toqb_ray.settings import load_settings
from toqb_ray.tasks.domain_files import find_domains, load_domain


def write(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)


def test_a_domain_extends_files_and_built_in_domains_key_by_key(tmp_path):
    write(tmp_path, _house="prompt: {temperature: 0.2}\nvocabulary: [fare]")
    write(tmp_path, cabs="extends: [taxi_single, _house.yaml]\nslots: {taxi-leaveat: null, seats: count}")
    cabs, taxi = load_domain(str(tmp_path / "cabs.yaml")), load_domain("taxi_single")
    assert (cabs.name, cabs.description, cabs.select, cabs.vocabulary) == ("cabs", "", taxi.select, ("fare",))
    assert (cabs.prompt.temperature, cabs.prompt.shots) == (0.2, 0)
    assert cabs.slots.keys() == taxi.slots.keys() - {"taxi-leaveat"} | {"seats"}


@pytest.mark.parametrize("load", [load_domain, lambda path: load_settings(path, {})])
def test_a_circle_of_files_is_named(tmp_path, load):
    write(tmp_path, a="extends: b.yaml", b="extends: a.yaml")
    with pytest.raises(UsageError, match=r"a\.yaml extends itself, by way of .*b\.yaml"):
        load(str(tmp_path / "a.yaml"))


def test_domains_come_from_names_files_folders_and_globs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "mine", a="{}", b="{}", _shared="{}")
    write(tmp_path / "food", c="{}")
    for sources, names in [(["mine"], "a b"), (["mine/*.yaml", "mine/a.yaml"], "a b"), (["food", "./food"], "food c")]:
        assert [path.stem for path in find_domains(sources)] == names.split()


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
