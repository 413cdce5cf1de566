"""How many requests a check of 1,000 gates sends, if it must read the consumers' columns too."""

import tempfile
from pathlib import Path

from benchmarks.measure import Row
from tests.standin.server import DataHub
from tests.support.sweep import sweep
from tests.support.world import World


def rows():
    with tempfile.TemporaryDirectory() as folder, DataHub(quick=True) as hub:
        with World(Path(folder), f"sqlite:///{folder}/payne.db", hub) as world:
            sweep(world, env="DEV", replacements=True)
        what = "`gate check --all`, 1,000 gates with dev consumers and replacements"
        return [Row(what, f"{len(hub.requests)} requests")]
