"""The guard against each state of a gate, and CASCADE."""

import pytest

from payne.errors import PayneError
from tests.support import metadata as m

DROP = "DROP TABLE db.fin.old"
RAW = m.dataset("db.raw.ledger")


def of_kind(urn, kind):
    return m.record(urn, "subTypes", {"typeNames": [kind]})


def test_only_an_open_or_quiet_retired_gate_lets_a_drop_through(guarded):
    guarded.create()
    assert guarded.guard(DROP).findings[0].state == "awaiting_approval"
    guarded.approve()
    assert [each.state for each in guarded.guard().allowed] == ["open"]
    guarded.retire()
    guarded.ingest(m.status(m.OLD, removed=True))
    assert guarded.guard().passed
    assert guarded.kinds("SELECT * FROM old") == ["read"]
    guarded.ingest(m.reads(m.VIEW, m.OLD))
    assert "db.fin.report" in guarded.guard(DROP).findings[0].message
    guarded.cancel()
    assert (guarded.guard().passed, guarded.guard().gates) == (True, 0)


def test_an_unreadable_catalog_fails_open_and_retired_gates(guarded):
    guarded.opened()
    guarded.outage()
    assert guarded.guard(DROP).findings[0].state == "unverified"
    assert guarded.kinds("DROP TABLE other CASCADE") == ["cascade"]
    guarded.recover()
    guarded.retire()
    guarded.outage()
    assert "could not be read" in guarded.guard(DROP).findings[0].message


def test_only_touched_gates_are_read(guarded):
    guarded.ingest(m.table(RAW))
    guarded.opened()
    before = guarded.create(name="raw", dataset=RAW, replacement=None).evidence.read_at
    guarded.wait(hours=5)
    assert guarded.guard(DROP).passed
    assert guarded.show("raw").evidence.read_at == before


def test_a_damaged_gate_stops_only_the_removal_of_its_own_dataset(guarded):
    guarded.ingest(m.table(RAW))
    guarded.opened()
    guarded.create(name="raw", dataset=RAW, replacement=None)
    with guarded.workspace.store.database.writing() as connection:
        connection.exec_driver_sql(
            "UPDATE gates SET head_hash = 'x', snapshot = 9 WHERE name = 'raw'"
        )
    assert guarded.guard(DROP).passed
    assert guarded.kinds("SELECT * FROM ledger") == ["read"]
    with pytest.raises(PayneError, match="history of raw cannot be trusted"):
        guarded.guard("DROP TABLE ledger")


def test_a_read_is_pointed_to_the_present_replacement(guarded):
    guarded.ingest(m.table(RAW))
    guarded.create()
    assert guarded.guard("SELECT * FROM old").findings[0].fix == "Read db.fin.v2 instead."
    guarded.revise(replacement=RAW)
    assert guarded.guard().findings[0].fix == "Read db.raw.ledger instead."


@pytest.mark.parametrize(
    ("platform", "name", "read"),
    [
        ("hive", "instance.fin.orders", "hive_metastore.fin.orders"),
        ("bigquery", "p.fin.events", "`p.fin.events_*`"),
        ("bigquery", "p.fin.events_20251120", "`p.fin.events_2025*`"),
    ],
)
def test_other_spellings_of_a_platform(guarded, platform, name, read):
    urn = m.dataset(name, platform=platform)
    guarded.ingest(m.table(urn))
    guarded.create(dataset=urn, replacement=None)
    assert guarded.kinds(f"SELECT * FROM {read}") == ["read"]


def test_siblings_aliases_and_instances(guarded):
    alias = m.dataset("eu-1.legacy.dbo.Rollup", platform="mssql")
    guarded.ingest(m.table(alias))
    guarded.create(aliases=[alias])
    sibling = m.dataset("db.marts.late", platform="dbt")
    guarded.after(m.table(sibling), m.siblings(sibling, m.OLD))
    report = guarded.guard("DROP TABLE [legacy].[dbo].[rollup];\nDROP VIEW marts.late")
    assert report.dialects == ["snowflake", "tsql"]
    assert [(f.line, f.kind) for f in report.findings] == [(1, "drop"), (2, "drop")]


def test_a_database_is_a_schema_in_mysql(guarded):
    urn = m.dataset("instance.shop.orders", platform="mysql")
    guarded.ingest(m.table(urn))
    guarded.create(dataset=urn, replacement=None)
    assert guarded.kinds("DROP DATABASE shop") == ["drop"]
    assert guarded.kinds("DROP DATABASE other") == []


def test_field_case_cascade_takes_a_waived_view(guarded):
    guarded.ingest(m.reads(m.VIEW, m.OLD))
    guarded.waive(guarded.create().blocker.id, "9d")
    assert guarded.approve().state == "open"
    assert guarded.guard("DROP VIEW old").passed
    (finding,) = guarded.guard("DROP VIEW old CASCADE").findings
    assert (finding.kind, "db.fin.report" in finding.message) == ("cascade", True)


def test_field_case_schema_and_dynamic_sql(guarded):
    guarded.ingest(m.reads(m.VIEW, m.OLD))
    guarded.create()
    assert guarded.kinds("DROP SCHEMA fin CASCADE") == ["drop"]
    assert guarded.kinds("EXECUTE IMMEDIATE 'DROP TABLE old'") == ["unanalysed"]


def test_an_open_gate_does_not_excuse_what_cannot_be_analysed(guarded):
    guarded.opened()
    assert guarded.kinds("EXECUTE IMMEDIATE 'DROP TABLE old'") == ["unanalysed"]


def test_cascade_takes_a_dev_view_and_not_a_dev_table(guarded):
    dev = m.dataset("db.scratch.copy", "DEV")
    guarded.ingest(m.reads(dev, m.OLD), of_kind(dev, "Table"))
    guarded.opened()
    assert guarded.guard(f"{DROP} CASCADE").passed
    guarded.ingest(of_kind(dev, "View"))
    assert "db.scratch.copy" in guarded.guard().findings[0].message


def test_cascade_from_an_ungated_upstream(guarded):
    middle = m.dataset("db.raw.clean")
    guarded.ingest(m.reads(m.OLD, middle), m.reads(middle, RAW), of_kind(m.OLD, "View"))
    guarded.create()
    assert guarded.kinds("DROP TABLE raw.ledger; DROP TABLE other CASCADE") == []
    for sql in ("DROP SCHEMA raw", "ALTER TABLE ledger DROP COLUMN a", "DROP TABLE raw.ledger"):
        (finding,) = guarded.guard(f"{sql} CASCADE").findings
        assert (finding.kind, finding.gate) == ("cascade", "old")
    guarded.ingest(of_kind(middle, "Table"))
    assert guarded.guard().passed


def test_truncate_cascades_along_foreign_keys(guarded):
    keys = {"fields": [], "foreignKeys": [{"name": "k", "foreignDataset": RAW}]}
    guarded.ingest(m.record(m.OLD, "schemaMetadata", keys))
    guarded.create()
    assert guarded.kinds("TRUNCATE ledger") == []
    assert guarded.kinds("TRUNCATE ledger CASCADE") == ["cascade"]
