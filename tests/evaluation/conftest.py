import shutil

import pytest

import toqb_ray
from tests.support.product import ROOT
from tests.support.recording import Recording


@pytest.fixture(scope="session")
def _desk(tmp_path_factory):
    recorded = ROOT / "tests/recorded"
    with Recording(recorded).endpoint() as endpoint:
        return toqb_ray.run(
            domains=recorded / "desk.yaml",
            input=recorded / "chats.jsonl",
            output=tmp_path_factory.mktemp("desk") / "out",
            model="recorded",
            base_url=endpoint.url,
            personal_data="keep",
        ).output


@pytest.fixture
def desk(_desk, tmp_path):
    """The recorded chats' output, for this test alone. One of its queries has two calls, and one has none."""
    return shutil.copytree(_desk, tmp_path / "desk")
