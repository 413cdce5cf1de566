"""Credentials, and the index for lists. The first list fills the index in."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("listed_state", "owner", "words", "to_approve", "to_work"):
        op.add_column("gates", sa.Column(name, sa.Text))
    for name in ("stale_at", "relist_at"):
        op.add_column("gates", sa.Column(name, sa.BigInteger))
    op.add_column("gates", sa.Column("deadline", sa.Date))
    op.create_table(
        "credentials",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
        sa.Column("revoked_at", sa.BigInteger),
    )
    op.create_index("credentials_by_name", "credentials", ["kind", "name"])
