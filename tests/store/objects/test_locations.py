import pytest

from toqb_ray.errors import StoreError, UsageError
from toqb_ray.store.objects.locations import expand, open_store

NAMES = ["a.json", "dev/b.json", "dev/deep/c.json", "dev2/d.json", "odd [1]/e.json", "dev/.checkpoints/b.json"]


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("a.json", "a"),
        ("", "abcde"),
        ("dev", "bc"),
        ("dev/", "bc"),
        ("*.json", "a"),
        ("dev*/*.json", "bd"),
        ("dev*", "bcd"),
        ("**/c.json", "c"),
        ("odd [1]", "e"),
        ("missing", ""),
    ],
)
def test_a_path_means_the_same_in_a_folder_and_on_s3(place, path, found):
    store = open_store(place)
    for name in NAMES:
        store.put(name, b"[]")
    assert "".join(file.path[-6] for file in expand(f"{place}/{path}")) == found


def test_part_of_an_object_can_be_read_and_a_missing_one_is_none(place):
    store = open_store(place)
    store.put("a/b", b"0123456789")
    assert (store.get("a/b", (2, 5)), store.get("a/c"), store.sizes("a")) == (b"234", None, {"a/b": 10})


def test_a_missing_bucket_is_named(s3):
    with pytest.raises(StoreError, match=r"s3://nowhere/out/x.*NoSuchBucket"):
        open_store("s3://nowhere/out").get("x")


def test_another_scheme_is_not_taken_for_a_folder():
    with pytest.raises(UsageError, match="neither a local path nor s3"):
        open_store("gs://bucket/out")
