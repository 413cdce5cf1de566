import pytest

from tests.support import metadata as m
from tests.support.metadata import OLD, V2, VIEW
from tests.support.world import result

SOURCE = m.dataset("db.source")


def suggestions(gate):
    return {each.old: each.new for each in gate.suggested_columns}


@pytest.mark.parametrize(
    ("offered", "expected"),
    [
        ({"adjusted_net_revenue": "Number", "gross": "Number"}, "adjusted_net_revenue"),
        ({"NetRevenueAdjusted": "Number", "net_revenue": "Number"}, "NetRevenueAdjusted"),
        ({"adjusted_net_revenue": "String"}, None),
        ({"headcount": "Number"}, None),
    ],
)
def test_a_similar_name_of_the_same_type_is_suggested(world, offered, expected):
    world.ingest(m.schema(OLD, net_revenue_adjusted="Number"), m.schema(V2, **offered))

    assert suggestions(world.create()).get("net_revenue_adjusted") == expected


def test_shared_column_lineage_beats_a_similar_name(world):
    source = [m.column(SOURCE, "value")]
    world.ingest(m.schema(OLD, out="Number"), m.reads(OLD, SOURCE, columns=source))
    lineage = {
        "upstreams": [],
        "fineGrainedLineages": [{"upstreams": source, "downstreams": [m.column(V2, "total")]}],
    }
    world.ingest(
        m.schema(V2, outs="Number", total="Number"), m.record(V2, "upstreamLineage", lineage)
    )

    (suggestion,) = world.create().suggested_columns

    assert (suggestion.new, suggestion.why[0]) == ("total", "column lineage")


def test_a_column_is_suggested_once_and_never_one_that_is_in_use(world):
    world.ingest(
        m.schema(OLD, amount="Number", amounts="Number", amount_eur="Number"),
        m.schema(V2, amount="Number", amount_euro="Number"),
    )

    assert suggestions(world.create()) == {"amount_eur": "amount_euro"}


def test_a_suggestion_decides_nothing_until_a_person_adopts_it(world):
    world.ingest(m.schema(V2, id="Number", amount_usd="Number"))
    world.ingest(m.reads(VIEW, OLD), m.sql(VIEW, "SELECT amount FROM old"))

    gate = world.create()
    assert result(gate, "replacement_ready") == "fail"
    assert (
        "consumer expects amount; replacement exposes amount_usd (suggested" in gate.blocker.message
    )
    assert "--set columns.amount=amount_usd" in gate.conditions[1].findings[0].fix

    gate = world.revise(columns={"amount": "amount_usd"})
    assert (result(gate, "replacement_ready"), gate.suggested_columns) == ("pass", [])
    assert gate.blocker.message.endswith("consumer expects amount; replacement exposes amount_usd.")
