"""payne patch prepare --repo"""

import pytest
from typer.testing import CliRunner

from payne.cli import app
from tests.support import metadata as m
from tests.support.cli import GATE_FILE

PREPARE = ["patch", "prepare", "old", "--repo", "etl"]
MOVABLE = {
    "a report.sql": b"-- caf\xe9\r\nselect id\r\nfrom db.fin.old",
    "é/marked.sql": b"\xef\xbb\xbfselect id from fin.old\n",
    "models/model.sql": b"select id, 'old' as origin from {{ ref('old') }}\n",
}
STUCK = {
    "export.py": b"read('fin.old')",
    "wide.sql": "select id from fin.old".encode("utf-16"),
    "dynamic.sql": b"select id from identifier('fin.old')",
    "dropped.sql": b"select amount from fin.old",
}


@pytest.fixture
def gate(cli, repo):
    cli.ingest(m.baseline(), m.schema(m.V2, id="Number"))
    cli.create(GATE_FILE + "columns: {amount: null}\nrepositories: [etl]")


@pytest.mark.usefixtures("gate")
def test_git_applies_the_diff_and_only_the_table_changes(cli, repo):
    commit = repo.commit(MOVABLE | STUCK)
    ran = CliRunner().invoke(app, PREPARE)
    assert (ran.exit_code, repo.git("status", "--porcelain")) == (0, "")
    assert "moves 3 of 7 files" in ran.stderr

    document = cli(*PREPARE, "--json").json
    assert document["commit"] == commit
    remaining = {each["path"]: each["remaining_lines"] for each in document["moved"]}
    assert remaining == {name: [] for name in MOVABLE} | {"models/model.sql": [1]}
    reasons = {each["path"]: each["reason"] for each in document["not_moved"]}
    assert reasons.keys() == STUCK.keys()
    assert "UTF-16" in reasons["wide.sql"]
    assert "amount" in reasons["dropped.sql"].lower()

    repo.git("apply", stdin=ran.stdout_bytes)
    for name, before in MOVABLE.items():
        after = before.replace(b"fin.old", b"fin.v2").replace(b"ref('old')", b"ref('v2')")
        assert (repo.path / name).read_bytes() == after


@pytest.mark.usefixtures("gate")
def test_nothing_to_move_and_bad_input(cli, repo):
    assert "holds no file" in cli(*PREPARE).err
    repo.write({"export.py": "read('fin.old')"})
    ran = cli(*PREPARE)
    assert (ran.code, ran.out, "export.py:1" in ran.err) == (1, "", True)
    ran = cli(*PREPARE[:-1], "etll")
    assert (ran.code, "Did you mean etl?" in ran.err) == (2, True)
    assert cli(*PREPARE, "--consumer", "report").code == 2
    cli("gate", "revise", "old", "--set", "replacement=null", "--set", "columns={}")
    ran = cli(*PREPARE)
    assert (ran.code, "has no replacement" in ran.err) == (1, True)
