"""What a model last wrote about each gate."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "explanations",
        sa.Column("gate", sa.Text, sa.ForeignKey("gates.name"), primary_key=True),
        sa.Column("situation", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
    )
