import pytest

from toqb_ray.retrieval.shots import Shot, nearest_shots

LABELLED = [(set(labels), Shot((), (), labels)) for labels in ("x", "bc", "ab", "abcde", "a")]


@pytest.mark.parametrize(
    ("count", "decisive", "chosen"),
    [(2, None, ["ab", "bc"]), (2, "a", ["abcde", "ab"]), (0, None, []), (None, None, ["x", "a", "abcde", "ab", "bc"])],
)
def test_the_nearest_comes_last_and_of_equals_the_earlier_is_nearer(count, decisive, chosen):
    assert [shot.answer for shot in nearest_shots(LABELLED, set("abc"), count, decisive)] == chosen
