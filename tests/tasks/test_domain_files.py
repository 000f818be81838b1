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
