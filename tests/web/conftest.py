import pytest

from tests.web.support import Served


@pytest.fixture
def served(world):
    """The app over `world`, on each database."""
    with Served(world.workspace) as served:
        yield served


@pytest.fixture
def server(sqlite_world):
    with Served(sqlite_world.workspace) as served:
        yield served
