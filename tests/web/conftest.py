import pytest

from tests.support.world import World
from tests.web.support import Served


@pytest.fixture
def served(world):
    """The app over `world`, on each database."""
    with Served(world.workspace) as served:
        yield served


@pytest.fixture
def sqlite_world(tmp_path):
    """For tests in which the kind of database plays no part."""
    with World(tmp_path, f"sqlite:///{tmp_path / 'payne.db'}") as world:
        yield world


@pytest.fixture
def server(sqlite_world):
    with Served(sqlite_world.workspace) as served:
        yield served
