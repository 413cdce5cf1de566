import pytest

from payne.monitor.jobs import Jobs
from payne.notify.routes import Routes


@pytest.fixture
def work(world, webhook):
    def after(routes=None, **duration):
        world.wait(**duration)
        return Jobs(world.workspace, Routes([webhook.url]) if routes is None else routes).run_once()

    return after
