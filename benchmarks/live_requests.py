"""How many requests a check of 1,000 gates sends. Run: python -m benchmarks.live_requests"""

import tempfile
from pathlib import Path

from tests.standin.server import DataHub
from tests.support.sweep import sweep
from tests.support.world import World

CASES = {
    "production consumers": {},
    "dev consumers, and a replacement each": {"env": "DEV", "replacements": True},
}

if __name__ == "__main__":
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder, DataHub() as hub:
            with World(Path(folder), f"sqlite:///{folder}/payne.db", hub) as world:
                sweep(world, **case)
            print(f"{name}: {len(hub.requests)} requests")
