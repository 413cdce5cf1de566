"""`payne impact` on large metadata files, beside a bare `json.load` of the same file."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks import metadata_files as files
from benchmarks.measure import PAYNE, Row, medians, require, run, seconds

SMALL, LARGE = 10_000, 100_000
MOST_TIME, MOST_MEMORY, MOST_GROWTH = 2.5, 1, 12
BARE = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"


def compare(records, size, indent, times):
    """Payne's run, the bare one, and the file's megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "metadata.json"
        files.write(path, records(size), indent)
        ours, bare = medians(
            times,
            lambda: run(*PAYNE, "impact", files.ASKED, "--catalog", path, "--json"),
            lambda: run(sys.executable, "-c", BARE, path),
        )
        found = {each["urn"] for each in json.loads(ours.output)["consumers"]}
        require(found and found == files.consumers_of_asked(size), "The consumers are wrong.")
        return ours, bare, path.stat().st_size / 1e6


def rows():
    small, _, _ = compare(files.full, SMALL, 4, 3)
    large, *rest = compare(files.full, LARGE, 4, 1)
    yield from _rows("as `datahub ingest` writes them", large, *rest)
    growth = large.seconds / small.seconds
    yield Row(
        f"Its growth from {SMALL:,} datasets",
        seconds(large.seconds),
        f"{seconds(small.seconds)}, for {SMALL:,}",
        f"{growth:.1f}",
        f"at most {MOST_GROWTH}",
        growth <= MOST_GROWTH,
    )
    yield from _rows("as compact snapshots", *compare(files.snapshots, LARGE, 0, 1))
    yield from _rows("with only status and lineage, compact", *compare(files.lean, LARGE, 0, 3))
    yield from _rows("with only status and lineage, indented", *compare(files.lean, LARGE, 4, 3))


def _rows(shape, ours, bare, megabytes):
    time, memory = ours.seconds / bare.seconds, ours.megabytes / bare.megabytes
    yield Row(
        f"`impact`, {LARGE:,} datasets {shape} ({megabytes:,.0f} MB)",
        seconds(ours.seconds),
        f"{seconds(bare.seconds)}, `json.load`",
        f"{time:.2f}",
        f"at most {MOST_TIME}",
        time <= MOST_TIME,
    )
    yield Row(
        "Its peak memory",
        f"{ours.megabytes:,.0f} MB",
        f"{bare.megabytes:,.0f} MB",
        f"{memory:.2f}",
        f"at most {MOST_MEMORY}",
        memory <= MOST_MEMORY,
    )
