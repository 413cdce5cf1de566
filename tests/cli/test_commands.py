import csv
import io
import os
import pty
import subprocess
import sys

import pytest

from tests.support import metadata as m
from tests.support.cli import GATE_FILE

HOSTILE = "=cmd|[bold red]x[/]\x1b[2J\x9b\u202e<img src=x> @all :smile:"


@pytest.fixture(autouse=True)
def _catalog(cli):
    cli.ingest(m.baseline())


def test_a_gates_life_and_its_exit_codes(cli, database_url):
    cli.setenv("PAYNE_DATABASE_URL", database_url)
    cli.ingest(m.reads(m.VIEW, m.OLD))
    finding = cli.create()["blocker"]["id"]

    steps = [
        (("check", "old"), 1, "blocked"),
        (("show", "old"), 0, "blocked"),
        (("approve", "old", "--as", "lead"), 1, "blocked"),
        (("waive", "old", finding, "--reason", "Unused", "--until", "14d"), 0, "awaiting_approval"),
        (("retire", "old"), 1, "awaiting_approval"),
        (("approve", "old", "--as", "lead"), 0, "open"),
        (("check", "old"), 0, "open"),
        (("decline", "old", "--as", "lead", "--reason", "Wait"), 0, "awaiting_approval"),
        (("approve", "old", "--as", "lead"), 0, "open"),
        (("retire", "old"), 0, "retired"),
        (("check", "old"), 1, "retired"),
        (("cancel", "old"), 0, "cancelled"),
    ]
    for arguments, code, state in steps:
        ran = cli("gate", *arguments, "--json")
        assert (ran.code, ran.json["state"]) == (code, state), arguments
        assert cli("gate", "show", "old").out.startswith(ran.json["label"])
    assert "Withdrew 1 approval. lead declined: Wait" in cli("gate", "history", "old").out


def test_the_json_keys_that_scripts_rely_on(cli):
    cli.create()
    cli("gate", "approve", "old", "--as", "lead")
    cli.ingest(m.reads(m.VIEW, m.OLD, columns=[m.column(m.OLD, "id")]))

    gate = cli("gate", "check", "old", "--json").json
    impact = cli("impact", "old", "--json").json

    def has(document, keys):
        return set(keys.split()) <= set(document)

    assert has(gate, "name state reason next_action revision dataset replacement goal deadline")
    assert has(
        gate, "owner blocker conditions approvals evidence coverage gaps limitations monitoring"
    )
    assert has(gate["blocker"], "id urn message")
    assert has(gate["conditions"][0], "id result findings")
    assert has(gate["approvals"][0], "by at current")
    assert has(gate["evidence"], "snapshot fingerprint read_at valid_until newest_ingestion")
    assert has(cli("gate", "history", "old", "--json").json[0], "seq type at actor")
    assert has(impact, "dataset exists siblings consumers removed writers downstream complete gaps")
    assert has(impact["consumers"][0], "urn type name via production owners columns")
    assert impact["consumers"][0]["columns"] == ["id"]


def test_show_leads_with_the_decision_and_an_invalidation_shows_what_changed(cli):
    cli.create()
    cli("gate", "approve", "old", "--as", "lead")
    cli.ingest(m.reads(m.VIEW, m.OLD), m.owners(m.VIEW, m.user("lead")))
    cli("gate", "check", "old")

    out = cli("gate", "show", "old").out

    order = ["Previous approval invalidated", "Blocker", "Owner", "Added consumer: db.fin.report"]
    order += ["Next", "Conditions", "Approvals", "Gaps"]
    assert [out.index(part) for part in order] == sorted(out.index(part) for part in order)


def test_check_all_is_zero_only_if_every_live_gate_is_open(cli):
    cli.ingest(m.table(m.VIEW))
    cli.create()
    cli.create(GATE_FILE.replace("old", "report"))
    cli("gate", "approve", "old", "--as", "lead")

    ran = cli("gate", "check", "--all", "--json")
    assert (ran.code, [gate["state"] for gate in ran.json]) == (1, ["open", "awaiting_approval"])

    cli("gate", "cancel", "report")
    assert cli("gate", "check", "--all").code == 0


def test_an_unreadable_catalog_is_unverified_for_a_gate_and_bad_input_elsewhere(cli):
    cli.create()
    cli("gate", "approve", "old", "--as", "lead")
    missing = ("--catalog", "nowhere.json", "--json")

    ran = cli("gate", "check", "old", *missing)
    assert (ran.code, ran.json["state"]) == (1, "unverified")
    assert "nowhere.json" in ran.json["reason"]

    ran = cli("impact", "old", *missing)
    assert ran.code == 2
    assert "nowhere.json cannot be read" in ran.json["error"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("gate", "show", "olld"), "Did you mean old?"),
        (("gate", "check"), "Name one gate"),
        (("gate", "create", "nowhere.yaml"), "nowhere.yaml cannot be read"),
        (("gate", "waive", "old", "nothing", "--reason", "x"), "has no finding nothing"),
        (("gate", "decline", "old", "--as", "lead", "--reason", " "), "--reason"),
        (("gate", "approve", "old", "--as", "a\nb"), "who is acting"),
        (("gate", "list", "--database-url", "mysql://x/y"), "sqlite:///PATH"),
        (("gate", "list", "--database-url", "sqlite:///gate.yaml"), "not a database"),
        (("impact", "urn:li:chart:(a,b)"), "not a dataset urn"),
        (("impact", "old", "--platform", "hive"), "on that platform"),
        (("receipt", "verify", "gate.yaml"), "gate.yaml, line 1"),
        (("demo", "run", "--case", "owner"), "owner-change"),
    ],
)
def test_bad_input_exits_2_with_the_fix(cli, arguments, complaint):
    cli.create()

    ran = cli(*arguments)

    assert (ran.code, ran.out) == (2, "")
    assert complaint in ran.err


def test_a_database_password_is_not_repeated(cli, postgres_server):
    url = postgres_server.url("absent").replace("payne@", "payne:hunter2@")

    ran = cli("gate", "list", "--database-url", url)

    assert ran.code == 2
    assert "hunter2" not in ran.err


def test_the_default_database_is_made_on_first_use(cli, monkeypatch):
    monkeypatch.delenv("PAYNE_DATABASE_URL")

    cli.create()

    assert len(list((cli.path / "home").rglob("payne.db"))) == 1


def test_whoami_shows_what_the_actor_may_approve(cli):
    cli.create()

    assert cli("whoami", "--json").json["may_approve"] == []
    lead = cli("whoami", "--as", "lead@example.com", "--json").json
    assert [each["gate"] for each in lead["may_approve"]] == ["old"]
    assert "signs for lead" in cli("whoami", "--as", "lead").out


def test_a_receipt_verifies_offline_and_an_edited_one_does_not(cli, monkeypatch):
    cli.create()
    text = cli("gate", "receipt", "old").out
    monkeypatch.setenv("PAYNE_DATABASE_URL", "unusable")
    monkeypatch.delenv("PAYNE_CATALOG")

    assert cli("receipt", "verify", cli.file(text.encode("utf-16"))).code == 0
    assert cli("receipt", "verify", cli.file(text.replace("awaiting_approval", "open"))).code == 1


def test_catalog_text_stays_text_on_every_screen(cli):
    cli.ingest(m.chart(m.OLD, title=HOSTILE), m.reads(m.dataset("a\x1b]0;x\x07\nb"), m.OLD))
    cli.create()

    for command in ("impact old", "gate show old --full", "gate list"):
        out = cli(*command.split()).out
        assert out.replace("\n", "").isprintable()
        assert "[bold red]x[/]\\x1b[2J" in out
        assert ":smile:" in out
    markdown = cli("gate", "receipt", "old", "--format", "markdown").out
    assert "\\<img src=x\\> \\@all" in markdown
    assert cli("impact", "old", "--json").out.isascii()


def test_the_csv_is_safe_in_a_spreadsheet(cli):
    cli.ingest(m.chart(m.OLD, title=HOSTILE))

    rows = list(csv.DictReader(io.StringIO(cli("impact", "--all", "--format", "csv").out)))

    assert [(row["dataset"], row["consumer"]) for row in rows] == [(m.OLD, m.CHART), (m.V2, "")]
    assert rows[0]["name"].startswith("'=cmd")


def test_screens_show_siblings_as_one_asset(cli):
    node = m.dataset("db.fin.report", platform="dbt")
    cli.ingest(m.reads(m.VIEW, m.OLD), m.reads(node, m.OLD), m.siblings(node, m.VIEW))

    assert len(cli("impact", "old", "--json").json["consumers"]) == 2
    assert "1 direct consumer," in cli("impact", "old").out


@pytest.mark.parametrize(
    ("answer", "code", "state"), [("y", 0, "open"), ("n", 1, "awaiting_approval")]
)
def test_on_a_terminal_approving_shows_the_evidence_and_asks(cli, answer, code, state):
    fingerprint = cli.create()["evidence"]["fingerprint"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())

    command = [sys.executable, "-m", "payne", "gate", "approve", "old", "--as", "lead"]
    ran = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)

    assert ran.returncode == code
    assert fingerprint in ran.stderr
    assert cli("gate", "show", "old", "--json").json["state"] == state
