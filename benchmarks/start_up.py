"""How soon a command answers, beside the time that DataHub's CLI takes to import."""

import json
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import NO_SDK, PAYNE, SDK_PYTHON, Row, medians, run, seconds
from tests.support import metadata as m

TIMES = 9
MOST_SECONDS = {("--help",): 0.3, ("gate", "show", "old"): 0.8}


def rows():
    with tempfile.TemporaryDirectory() as folder:
        records = [*m.baseline(), m.reads(m.VIEW, m.OLD), m.chart(m.VIEW)]
        (Path(folder) / "catalog.json").write_text(json.dumps(records))
        settings = {"PAYNE_CATALOG": "catalog.json", "PAYNE_DATABASE_URL": "sqlite:///payne.db"}
        payne = partial(run, *PAYNE, cwd=folder, **settings)
        terms = ("--dataset", m.OLD, "--replacement", m.V2, "--owner", "finance")
        payne("gate", "create", "--name", "old", *terms, "--approver", "lead")
        runs = medians(TIMES, *(partial(payne, *command) for command in MOST_SECONDS))
    theirs = None
    if SDK_PYTHON.exists():
        (theirs,) = medians(3, partial(run, SDK_PYTHON, "-c", "import datahub.entrypoints"))
    for (command, most), ours in zip(MOST_SECONDS.items(), runs, strict=True):
        yield Row(
            f"`payne {' '.join(command[:2])}`",
            seconds(ours.seconds),
            f"{seconds(theirs.seconds)}, importing DataHub's CLI" if theirs else NO_SDK,
            f"{ours.seconds / theirs.seconds:.2f}" if theirs else "",
            f"under {most} s",
            ours.seconds < most,
        )
