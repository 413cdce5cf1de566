"""A thousand gates on a stand-in server."""

from payne.actions import checking, defining
from payne.actions.gatefile import validate
from payne.actions.workspace import Actor
from tests.support import metadata as m

COLUMNS = {f"c{n}": "Number" for n in range(10)}


def sweep(world, env="PROD", replacements=False):
    """Check gates with 3 consumers and 10 columns each. Only that check's requests are kept."""
    written = []
    for number in range(1_000):
        urn, new = m.dataset(f"db.fin.t{number}"), m.dataset(f"db.new.n{number}")
        used = [m.column(urn, name) for name in COLUMNS]
        records = [m.schema(urn, **COLUMNS), m.owners(urn, m.TEAM), m.usage(urn, 1, ann=2)]
        for n in range(3):
            consumer = m.dataset(f"db.bi.r{number}_{n}", env)
            records += [m.reads(consumer, urn, columns=used[n::3]), m.schema(consumer, **COLUMNS)]
        world.ingest(records, m.schema(new, **COLUMNS), m.owners(new, m.TEAM))
        keys = {"name": f"g{number}", "dataset": urn, "owner": "finance", "approvers": ["lead"]}
        written.append(validate(keys | {"replacement": new if replacements else None}, "sweep"))
    defining.create(world.workspace, written, Actor("author"))
    world.hub.requests.clear()
    world.hub.connections = 0
    return checking.check_all(world.workspace, Actor("checker"))
