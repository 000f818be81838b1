import pytest

from tests.support.in_process import ride_settings
from tests.support.product import Notes
from toqb_ray.engine.run import run


@pytest.fixture
def go(tmp_path, endpoint, shared_ray):
    def go(rides=None, **settings):
        go.notes, before = Notes(), len(endpoint.generations)
        summary = run(ride_settings(tmp_path, endpoint, rides, **settings), go.notes)
        go.bought = endpoint.generations[before:]
        return summary

    return go
