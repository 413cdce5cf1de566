"""payne sql, driven as a user would."""

import json
import subprocess

import duckdb
import msgspec
import pytest
from typer.testing import CliRunner

from payne.cli import app
from tests.sql import shop
from tests.support.needs import program

QUERY = "-- Größe\nSELECT id,\n\tprice\nFROM sales"
PATCHED = "-- Größe\nSELECT id,\n\tgross AS price\nFROM sales_v2"
MOVE = ["--from", "sales", "--to", "sales_v2", "--dialect", "duckdb", "--schemas", "schemas.json"]
MOVE += ["--rename", "price=gross"]
SAVED_AS = {
    "no final newline": lambda text: text.encode(),
    "windows": lambda text: f"\ufeff{text}\n".replace("\n", "\r\n").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "form feed": lambda text: text.replace("-- ", "-- \f\u2028").encode(),
    "cp1252": lambda text: text.encode("cp1252"),
}


@pytest.fixture
def run(cli):
    cli.file(msgspec.json.encode(shop.schemas()), "schemas.json")
    cli.file(QUERY, "q.sql")
    return cli


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_git_applies_the_diff(run, save):
    program("git")
    (run.path / "my models").mkdir()
    name = run.file(save(QUERY), "my models/é.sql")

    ran = CliRunner().invoke(app, ["sql", "patch", name, *MOVE])
    subprocess.run(["git", "apply"], input=ran.stdout_bytes, check=True, cwd=run.path)

    assert (run.path / name).read_bytes() == save(PATCHED)


@pytest.mark.parametrize(
    "save", [SAVED_AS["windows"], SAVED_AS["cp1252"], lambda t: t.encode("utf-16")]
)
def test_write_keeps_the_encoding_line_ends_and_mode(run, save):
    file = run.path / run.file(save(QUERY), "q.sql")
    file.chmod(0o640)

    assert run("sql", "patch", "q.sql", *MOVE, "--write").code == 0
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (save(PATCHED), 0o640)


def test_a_failed_patch_is_neither_written_nor_piped(run):
    ran = run("sql", "patch", "q.sql", *MOVE[:-2], "--write")

    assert (ran.code, ran.out) == (1, "")
    assert "expects price" in ran.err
    assert (run.path / "q.sql").read_text() == QUERY


def test_check_gives_the_seven_checks_as_json(run):
    right = run("sql", "check", "q.sql", run.file(PATCHED, "p.sql"), *MOVE, "--json")
    wrong = run("sql", "check", "q.sql", run.file(PATCHED + " WHERE id > 1", "p.sql"), *MOVE)

    assert (right.code, right.json["outcome"], len(right.json["checks"])) == (0, "ready", 7)
    assert wrong.code == 1
    assert "The fixture check fails" in wrong.out


def test_terminal_codes_in_a_query_are_spelled_out(run):
    ran = run("sql", "patch", run.file('SELECT "\x1b[2J[red]" FROM sales', "q.sql"), *MOVE)

    assert "\x1b" not in ran.err
    assert r"\x1b[2J[red]" in ran.err


@pytest.mark.parametrize(
    "content",
    [
        "id,price\n1,1200.50\n2,3\n",
        "\ufeffID;Price\r\n1;1.200,50\r\n\r\n2;3\r\n;\r\n",
        'Sales export,\n\nid, price\n1, "1,200.50"\n2, 3',
        "sep=|\nid|price\n1|1200.5\n2|3.00\n",
        "id\tprice\n1\t1200.50\n2\t3\n".encode("utf-16"),
    ],
)
def test_csv_is_read_as_people_save_it(run, content):
    (run.path / "rows").mkdir()
    run.file(content, "rows/sales.csv")
    duckdb.sql("FROM (VALUES (2, 3.00), (1, 1200.50)) t (id, gross)").write_parquet(
        str(run.path / "rows/sales_v2.parquet")
    )

    ran = run("sql", "patch", "q.sql", *MOVE, "--rows", "rows", "--json")

    assert ran.json["checks"][-1]["detail"] == "Both return the same 2 rows on the given rows."


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("schemas.json", "{'a': 1}", [], "schemas.json, line 1, column 2"),
        ("schemas.json", '{"sales": {"id": {}}}', [], "schemas.json: sales.id has no type"),
        ("schemas.json", '{"sale": {"id": "INT"}}', [], "Did you mean sale?"),
        ("q.sql", b"\x89PNG\r\n\0\0", [], "q.sql is not a text file"),
        ("r.json", json.dumps({"sales": 3}), ["--rows", "r.json"], "r.json: sales is not a list"),
        ("sales.csv", "id,price\n1,2\n2,3\n3,4,5\n", ["--rows", "sales.csv"], "sales.csv, line 4"),
        ("sales.parquet", "no", ["--rows", "sales.parquet"], "cannot be read as Parquet"),
        ("q.sql", QUERY, ["--dialect", "postgress"], "Did you mean postgres?"),
        ("q.sql", QUERY, ["--rename", "stat=stage"], "Did you mean state?"),
        ("q.sql", QUERY, ["--rename", "state"], "is not OLD=NEW"),
        ("q.sql", QUERY, ["--to", "sales"], "cannot replace itself"),
    ],
)
def test_bad_input_says_what_is_wrong(run, name, content, flags, message):
    run.file(content, name)

    ran = run("sql", "patch", "q.sql", *MOVE, *flags)

    assert ran.code == 2
    assert message in ran.err
