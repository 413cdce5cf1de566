"""How long one 40-line query takes to patch and check."""

import statistics
import time

from benchmarks.measure import Row, require
from payne.sql.model import ColumnSpec, Move
from payne.sql.patch import prepare

RUNS = 20
MEASURES = [f"measure_{number}" for number in range(12)]
QUERY = "\n".join(
    [
        "WITH recent AS (",
        "    SELECT",
        *(f"        f.{name}," for name in MEASURES),
        "        s.region",
        "    FROM facts AS f",
        "    JOIN stores AS s",
        "        ON s.store_id = f.store_id",
        "    WHERE f.booked >= DATE '2024-01-01'",
        "        AND f.measure_0 > 0",
        ")",
        "SELECT",
        *(f"    sum({name}) AS total_{name}," for name in MEASURES),
        "    count(*) AS bookings,",
        "    region",
        "FROM recent",
        "GROUP BY region",
        "HAVING count(*) > 1",
        "ORDER BY region",
    ]
)


def rows():
    facts = {"store_id": "INT", "booked": "DATE"} | dict.fromkeys(MEASURES, "DECIMAL(12,2)")
    tables = {
        "facts": facts,
        "facts_v2": {f"new_{name}": kind for name, kind in facts.items()},
        "stores": {"store_id": "INT", "region": "TEXT"},
    }
    schemas = {
        table: {name: ColumnSpec(kind, False) for name, kind in columns.items()}
        for table, columns in tables.items()
    }
    move = Move("postgres", "facts", "facts_v2", {name: f"new_{name}" for name in facts})
    seconds = []
    for _ in range(RUNS + 1):
        started = time.perf_counter()
        result = prepare(QUERY, move, schemas)
        seconds.append(time.perf_counter() - started)
        require(all(check.result == "pass" for check in result.checks), result.checks)
    first, *rest = seconds
    what = f"Patching and checking a query of {len(QUERY.splitlines())} lines"
    return [Row(what, f"{statistics.median(rest):.2f} s; the first, {first:.2f} s")]
