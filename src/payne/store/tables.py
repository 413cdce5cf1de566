"""The tables. A change here needs a migration; a test holds the two together."""

from sqlalchemy import (
    Column,
    DateTime,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

# The only row of a gate that changes. It holds no state: that is derived from the events.
gates = Table(
    "gates",
    metadata,
    Column("name", Text, primary_key=True),
    # The last event, so that a history cut short does not pass for a whole one.
    Column("head_seq", Integer, nullable=False),
    Column("head_hash", Text, nullable=False),
    Column("snapshot", Integer, nullable=False),
    Column("reading", Text, nullable=False),
)

# Events and snapshots are append-only: triggers refuse any other write.
events = Table(
    "events",
    metadata,
    Column("gate", Text, ForeignKey("gates.name"), primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("type", Text, nullable=False),
    Column("document", Text, nullable=False),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("gate", Text, ForeignKey("gates.name"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("document", Text, nullable=False),
)

# One gate to a table, under any of its urns, until that gate is cancelled.
claims = Table(
    "claims",
    metadata,
    Column("catalog", Text, primary_key=True),
    Column("urn", Text, primary_key=True),
    Column("gate", Text, ForeignKey("gates.name"), nullable=False),
    Index("claims_by_gate", "gate"),
)

# A pending notification, committed with the event that it tells of.
outbox = Table(
    "outbox",
    metadata,
    Column("gate", Text, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("created_at", DateTime(timezone=True), nullable=False),
    ForeignKeyConstraint(["gate", "seq"], ["events.gate", "events.seq"]),
)
