"""Campaigns and their members."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "campaigns",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("created_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "campaign_members",
        sa.Column("gate", sa.Text, sa.ForeignKey("gates.name"), primary_key=True),
        sa.Column("campaign", sa.Text, sa.ForeignKey("campaigns.name"), nullable=False),
        sa.Column("monthly_cost", sa.Text),
    )
    op.create_index("members_by_campaign", "campaign_members", ["campaign"])
