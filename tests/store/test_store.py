import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from payne.errors import PayneError
from payne.store import tables
from payne.store.database import SCHEMA_VERSION, Database, DatabaseError
from payne.store.outbox import Outbox
from tests.support import metadata as m


def execute(world, *statements):
    with world.store.database.writing() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def row_counts(world):
    with world.store.database.reading() as connection:
        return {
            name: connection.scalar(sa.select(sa.func.count()).select_from(table))
            for name, table in tables.metadata.tables.items()
        }


def test_the_migrations_build_exactly_the_tables(world):
    with world.store.database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == SCHEMA_VERSION


@pytest.mark.parametrize("table", ["events", "snapshots"])
def test_the_database_refuses_to_rewrite_history(world, table):
    world.opened()
    sqlite = world.store.database.is_sqlite
    special = (
        f"REPLACE INTO {table} SELECT * FROM {table}" if sqlite else f"TRUNCATE {table} CASCADE"
    )

    for statement in (f"UPDATE {table} SET document = '{{}}'", f"DELETE FROM {table}", special):
        with pytest.raises(DatabaseError, match="append-only"):
            execute(world, statement)


@pytest.mark.parametrize(
    ("table", "statement"),
    [
        ("events", "UPDATE events SET document = replace(document, 'lead', 'boss')"),
        ("events", "DELETE FROM events WHERE seq > 3"),
        ("snapshots", "UPDATE snapshots SET document = replace(document, 'PROD', 'DEV')"),
    ],
)
def test_history_edited_behind_the_triggers_is_not_trusted(world, table, statement):
    world.opened()
    world.after(m.reads(m.VIEW, m.OLD))
    drops = [f"DROP TRIGGER {table}_no_update", f"DROP TRIGGER {table}_no_delete"]
    if not world.store.database.is_sqlite:
        drops = [f"DROP TRIGGER {table}_append_only ON {table}"]
    execute(world, *drops, "DELETE FROM outbox", statement)

    with pytest.raises(PayneError, match="cannot be trusted"):
        world.show()


def test_unchanged_rechecks_only_move_last_verified(world):
    world.ingest(m.reads(m.VIEW, m.OLD), [m.usage(m.OLD, day) for day in range(1, 20)])
    world.create()
    world.after(m.reads(m.VIEW, m.V2))
    world.approve()
    before = row_counts(world)

    for _ in range(5):
        world.wait(days=3)
        gate = world.check()

    assert row_counts(world) == before
    assert (gate.state, gate.evidence.read_at) == ("open", world.now)


def test_an_event_and_its_notice_commit_together_or_not_at_all(world, monkeypatch):
    world.opened()
    before = row_counts(world)
    world.ingest(m.reads(m.VIEW, m.OLD))

    def crash(*_):
        raise ConnectionError

    with monkeypatch.context() as patch:
        patch.setattr(Outbox, "add", crash)
        with pytest.raises(ConnectionError):
            world.check()
    assert row_counts(world) == before

    world.check()
    with world.store.database.reading() as connection:
        noticed = set(connection.scalars(sa.select(tables.outbox.c.seq)))
    assert world.history("approval_invalidated")[0]["seq"] in noticed


def test_a_database_from_a_newer_version_is_refused(world, database_url):
    execute(world, "UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(DatabaseError, match="Upgrade Payne"):
        Database(database_url)


def test_text_that_a_database_cannot_hold_raw_survives(world):
    description = "nul \x00 and \U0001f4b8"
    world.ingest(m.record(m.OLD, "datasetProperties", {"description": description}))
    world.create()

    assert world.show().description == description
