"""DataHub's own sample catalogs, read in place, with the answers expected of them."""

import json

from tests.support.needs import SHARED, shared

NAMES = sorted(
    {
        path.name.removesuffix(".expected.json")
        for path in SHARED.glob("catalogs/**/*.expected.json")
    }
) or ["showcase-ecommerce"]


def paths(name):
    folder = shared("catalogs")
    if name == "looker-two-runs":
        return [folder / "looker-dashboards.json", folder / "looker-second-run.json"]
    return [folder / name if (folder / name).is_dir() else folder / f"{name}.json"]


def expected(name):
    places = (shared("catalogs") / each for each in ("with-sibling-hook", "sequences", "."))
    files = (place / f"{name}.expected.json" for place in places)
    return json.loads(next(file for file in files if file.exists()).read_text())
