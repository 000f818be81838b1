import pytest

from tests.support.shop import run_shop


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """An output with tool calls in two domains. Tests only read it."""
    return run_shop(tmp_path_factory.mktemp("shop"))
