"""Alembic and Django migrations, with db.fin.old under a closed gate."""

from tests.support import metadata as m

ALEMBIC = '''"""Drop table old"""
from alembic import op


def upgrade() -> None:
    op.add_column("t", sa.Column("old", sa.Text, comment="Copy of old"))
    op.drop_table("old", schema="archive")
    op.drop_table("old", schema="fin")
    op.execute(f"""
        CREATE VIEW v AS
        SELECT * FROM {SCHEMA}.old
    """)
    op.rename_table("old", new_table_name="gone")
    op.execute(sa.text("TRUNCATE " + "old"))


def downgrade() -> None:
    op.drop_table("old")
'''
DJANGO = """class Migration(migrations.Migration):
    operations = [
        migrations.RunSQL("SELECT 1", "DROP TABLE shop_order"),
        migrations.RunSQL(["TRUNCATE shop_order"], reverse_sql="DROP TABLE shop_order"),
        migrations.DeleteModel(name="Order"),
        migrations.DeleteModel(name="Basket"),
    ]
"""


def found(guarded):
    return [(each.line, each.kind) for each in guarded.guard().findings]


def test_alembic(guarded):
    guarded.create()
    guarded.write("alembic/versions/a1.py", ALEMBIC)
    guarded.write("alembic/versions/helpers.py", "old = 1")
    assert found(guarded) == [(8, "drop"), (11, "read"), (13, "rename"), (14, "truncate")]


def test_django(guarded):
    urn = m.dataset("db.public.shop_order", platform="postgres")
    guarded.ingest(m.table(urn))
    guarded.create(dataset=urn, replacement=None)
    guarded.write("shop/migrations/0002_tidy.py", DJANGO)
    assert found(guarded) == [(4, "truncate"), (5, "drop")]


def test_a_migration_that_does_not_parse_fails_if_it_names_the_table(guarded):
    guarded.create()
    guarded.write("versions/a1.py", "def upgrade(:\n    op.drop_table('old')")
    assert found(guarded) == [(2, "unanalysed")]
