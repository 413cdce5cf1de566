"""Gates, their append-only history, claims on datasets, the outbox and the workers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_REFUSAL = "history is append-only"


def upgrade() -> None:
    op.create_table(
        "gates",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("head_seq", sa.Integer, nullable=False),
        sa.Column("head_hash", sa.Text, nullable=False),
        sa.Column("snapshot", sa.Integer, nullable=False),
        sa.Column("reading", sa.Text, nullable=False),
        sa.Column("catalog", sa.Text, nullable=False),
        sa.Column("batch", sa.Integer, nullable=False),
        sa.Column("next_check_at", sa.BigInteger),
    )
    op.create_index("gates_by_batch", "gates", ["catalog", "batch"])
    op.create_index("gates_by_due", "gates", ["catalog", "next_check_at"])
    op.create_table(
        "events",
        sa.Column("gate", sa.Text, sa.ForeignKey("gates.name"), primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "snapshots",
        sa.Column("gate", sa.Text, sa.ForeignKey("gates.name"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "claims",
        sa.Column("catalog", sa.Text, primary_key=True),
        sa.Column("urn", sa.Text, primary_key=True),
        sa.Column("gate", sa.Text, sa.ForeignKey("gates.name"), nullable=False),
    )
    op.create_index("claims_by_gate", "claims", ["gate"])
    op.create_table(
        "outbox",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("gate", sa.Text, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("catalog", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("routed", sa.Boolean, nullable=False),
        sa.ForeignKeyConstraint(["gate", "seq"], ["events.gate", "events.seq"]),
    )
    op.create_index("outbox_by_gate", "outbox", ["gate", "seq"])
    op.create_index("outbox_by_routed", "outbox", ["catalog", "routed"])
    op.create_table(
        "deliveries",
        sa.Column("notice", sa.Text, sa.ForeignKey("outbox.id"), primary_key=True),
        sa.Column("route", sa.Text, primary_key=True),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("attempted_at", sa.BigInteger),
        sa.Column("next_attempt_at", sa.BigInteger),
        sa.Column("error", sa.Text, nullable=False),
    )
    op.create_index("deliveries_by_due", "deliveries", ["next_attempt_at"])
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("catalog", sa.Text, nullable=False),
        sa.Column("notifies", sa.Boolean, nullable=False),
        sa.Column("seen_at", sa.BigInteger, nullable=False),
        sa.Column("stopped", sa.Boolean, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        _protect_in_sqlite("events", "seq")
        _protect_in_sqlite("snapshots", "number")
    else:
        _protect_in_postgresql("events", "snapshots")


def _protect_in_sqlite(table: str, key: str) -> None:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
    op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {refuse}")
    op.execute(f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} {refuse}")
    # INSERT OR REPLACE deletes the old row without firing the delete trigger.
    op.execute(
        f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN EXISTS "
        f"(SELECT 1 FROM {table} WHERE gate = NEW.gate AND {key} = NEW.{key}) {refuse}"
    )


def _protect_in_postgresql(*tables: str) -> None:
    op.execute(
        "CREATE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE EXCEPTION '{_REFUSAL}'; END $$"
    )
    for table in tables:
        op.execute(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite()"
        )
