import os

import pytest

from tests.support.asdc import asdc_files, write_asdc
from tests.support.product import wait_until
from toqb_ray.corpora.files import find_files
from toqb_ray.store.objects.locations import open_store


def stamps(path):
    return [file.stamp for file in find_files([str(path)])]


@pytest.mark.parametrize("path", ["", "a.json", "*.json"])
def test_a_stamp_changes_with_its_own_file_alone(place, path):
    store = open_store(place)
    store.put("a.json", b"[1]")
    (before,) = stamps(f"{place}/{path}")
    store.put("b.json", b"[1]")
    assert stamps(f"{place}/{path}")[0] == before
    store.put("a.json", b"[2]")
    assert stamps(f"{place}/{path}")[0] != before


def test_an_edit_that_keeps_the_size_and_the_mtime_changes_the_stamp(tmp_path):
    (file := tmp_path / "a.json").write_text("[1]")
    before, status = stamps(file), file.stat()

    def edited():
        file.write_text("[2]")
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        return file.stat().st_ctime_ns != status.st_ctime_ns  # the file system's clock is coarse

    wait_until(edited)
    assert stamps(file) != before


@pytest.mark.parametrize("dialogues", ["dialog", "dialog/json"])
@pytest.mark.parametrize("path", ["", "{}", "{}/001.json"])
def test_an_asdc_dialogue_is_stamped_with_its_descriptions(place, dialogues, path):
    store, path = open_store(place), f"{place}/{path.format(dialogues)}"
    write_asdc(store, asdc_files(dialogues))
    first, again = stamps(path), stamps(path)
    store.put("scud/001.jsonl", b"\n")
    edited = stamps(path)
    store.delete(["scud/001.jsonl"])
    assert first == again != edited != stamps(path) != first
