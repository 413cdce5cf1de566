"""Creating and planning a large campaign."""

import json
import random
import tempfile
from pathlib import Path

from benchmarks.measure import PAYNE, Row, run, seconds
from tests.support import metadata as m

TABLES = 1_000
COLUMNS = {f"c{n}": "Number" for n in range(10)}


def warehouse(number):
    """Each table reads up to two earlier ones, and every fifth has a chart."""
    seeded, urns = random.Random(8), [m.dataset(f"db.old.t{n}") for n in range(number)]
    for n, urn in enumerate(urns):
        yield m.schema(urn, **COLUMNS)
        yield m.owners(urn, m.TEAM)
        yield m.reads(urn, *seeded.sample(urns[:n], min(n, seeded.randint(0, 2))))
        if n % 5 == 0:
            yield m.chart(urn, urn=f"urn:li:chart:(looker,c{n})")


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "catalog.json").write_text(json.dumps(list(warehouse(TABLES))))
        listed = (f"db.old.t{n},2040-03-31,{n}" for n in range(TABLES))
        (folder / "tables.csv").write_text("\n".join(["dataset,deadline,monthly_cost", *listed]))
        flags = ["--catalog", "catalog.json", "--database-url", "sqlite:///payne.db", "--json"]
        for command in (["create", "old", "tables.csv", "--approver", "lead"], ["plan", "old"]):
            ran = run(*PAYNE, "campaign", *command, *flags, cwd=folder)
            waves = len(json.loads(ran.output)["waves"])
            what = f"`campaign {command[0]}`, {TABLES:,} tables in {waves} waves"
            yield Row(what, seconds(ran.seconds))
