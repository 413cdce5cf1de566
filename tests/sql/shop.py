"""A small shop to move queries in, and a judge of patches that shares no code with Payne's."""

from collections import Counter

import duckdb

from payne.sql.checks import check
from payne.sql.model import ColumnSpec, Move
from payne.sql.patch import prepare

RENAMES = {"buyer": "client_id", "price": "gross", "state": "stage"}
COLUMNS = {
    "sales": "id BIGINT, buyer INT, price DECIMAL(10,2), state VARCHAR, note VARCHAR?, sold DATE",
    "sales_v2": "stage VARCHAR, id BIGINT, gross DECIMAL(10,2), client_id INT, sold DATE, "
    "note VARCHAR?, zone VARCHAR?",
    "buyers": "buyer INT, name VARCHAR, zone VARCHAR?",
    "returns": "id BIGINT, price DECIMAL(10,2), gross DECIMAL(10,2)",
}
SALES = [
    (1, 10, "20.00", "paid", None, "2025-01-05"),
    (2, 10, "75.50", "open", "gift", "2025-02-01"),
    (3, 11, "20.00", "paid", "rush", "2025-02-11"),
    (4, 12, "5.25", "void", None, "2025-03-09"),
    (5, 13, "99.00", "paid", "gift", "2025-03-09"),
]


def schemas(**changed):
    def spec(text):
        name, kind = text.split(" ", 1)
        return name, ColumnSpec(kind.rstrip("?"), kind.endswith("?"))

    tables = {name: text for name, text in (COLUMNS | changed).items() if text}
    return {name: dict(map(spec, text.split(", "))) for name, text in tables.items()}


def rows(renames=RENAMES):
    def table(name, values):
        return [dict(zip(schemas()[name], row, strict=True)) for row in values]

    sales = table("sales", SALES)
    moved = [{"zone": "x"} | {renames.get(k, k): v for k, v in row.items()} for row in sales]
    return {
        "sales": sales,
        "sales_v2": moved[::-1],
        "buyers": table("buyers", [(10, "Ada", "north"), (11, "Bo", None), (14, "Cy", "south")]),
        "returns": table("returns", [(1, "4.00", "9.00"), (3, "20.00", "1.00"), (9, "2.00", "3")]),
    }


def patch(sql, dialect="duckdb", given=None, renames=RENAMES, **changed):
    return prepare(sql, Move(dialect, "sales", "sales_v2", renames), schemas(**changed), given)


def review(original, patched, dialect="duckdb", given=None, **changed):
    move = Move(dialect, "sales", "sales_v2", RENAMES)
    return check(original, patched, move, schemas(**changed), given)


def verdict(result):
    failed = [each.id for each in result.checks if each.result == "fail"]
    return failed[0] if result.outcome == "failed" else result.outcome


def result_of(result, check_id):
    return next(each for each in result.checks if each.id == check_id)


def execute(sql, tables, data, without, kind=str):
    """The names, types and rows of a query in a DuckDB that lacks one table."""
    with duckdb.connect(config={"threads": 1}) as database:
        for table, columns in tables.items():
            if table != without:
                *schema, name = (f'"{part}"' for part in table.split("."))
                if schema:
                    database.execute(f"CREATE SCHEMA IF NOT EXISTS {schema[0]}")
                name = ".".join([*schema, name])
                listed = ", ".join(f'"{c}" {kind(spec.type)}' for c, spec in columns.items())
                database.execute(f"CREATE TABLE {name} ({listed})")
                marks = ", ".join([f"({', '.join('?' * len(columns))})"] * len(data[table]))
                values = [row.get(column) for row in data[table] for column in columns]
                database.execute(f"INSERT INTO {name} VALUES {marks}", values)
        result = database.sql(sql)
        return result.columns, list(map(str, result.types)), Counter(map(repr, result.fetchall()))


def assert_same_output(original, patched):
    before = execute(original, schemas(), rows(), without="sales_v2")
    assert before[2], "the original returns nothing, so this shows nothing"
    assert execute(patched, schemas(), rows(), without="sales") == before
