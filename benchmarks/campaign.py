"""Creating and planning a large campaign. Run: python -m benchmarks.campaign [TABLES]"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import metadata as m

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


def main(number="1000"):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "catalog.json").write_text(json.dumps(list(warehouse(int(number)))))
        rows = (f"db.old.t{n},2030-03-31,{n}" for n in range(int(number)))
        (folder / "tables.csv").write_text("\n".join(["dataset,deadline,monthly_cost", *rows]))
        flags = ["--catalog", "catalog.json", "--database-url", "sqlite:///payne.db", "--json"]
        for command in (["create", "old", "tables.csv", "--approver", "lead"], ["plan", "old"]):
            began = time.perf_counter()
            ran = subprocess.run(
                [sys.executable, "-m", "payne", "campaign", *command, *flags],
                cwd=folder,
                capture_output=True,
                check=True,
            )
            seconds, plan = time.perf_counter() - began, json.loads(ran.stdout)
            shape = f"{len(plan['waves'])} waves, {len(plan['blockers'])} blockers"
            print(f"campaign {command[0]}, {int(number):,} tables: {seconds:.1f} s ({shape})")


if __name__ == "__main__":
    main(*sys.argv[1:])
