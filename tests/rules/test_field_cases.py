"""Ways in which real catalogs have misled people. Numbers are the public reports'."""

import random

import pytest

from payne.errors import PayneError
from tests.support import metadata as m
from tests.support.metadata import OLD, V2, VIEW
from tests.support.world import findings


def test_8814_a_chart_on_another_spelling_keeps_the_gate_shut(world):
    twin = m.dataset("DB.FIN.OLD")
    world.ingest(m.chart(twin))

    gate = world.create(dataset="db.fin.old")

    assert gate.state == "unverified"
    assert (gate.blocker.urn, gate.blocker.related) == (twin, (m.CHART,))
    assert "Sales" in gate.blocker.message


@pytest.mark.parametrize("declared", [True, False], ids=["declared", "paired by the server"])
def test_5785_a_view_on_the_dbt_sibling_blocks_and_the_sibling_does_not(world, declared):
    node, view = m.dataset("db.fin.old", platform="dbt"), m.dataset("a_view", platform="looker")
    world.ingest(m.reads(view, node), m.reads(OLD, node), m.status(node))
    if declared:
        world.ingest(m.siblings(OLD, node))

    assert findings(world.create()) == {("consumer", view)}


def test_18623_a_second_read_at_once_sees_the_new_consumer(world):
    assert world.create().state == "awaiting_approval"

    assert world.after(m.reads(VIEW, OLD)).blocker.urn == VIEW


def test_mcp_194_the_one_production_consumer_among_140_blocks(world):
    urns = [m.dataset(f"db.c{n:03}", "PROD" if n == 135 else "DEV") for n in range(1, 141)]
    world.ingest([m.reads(urn, OLD) for urn in urns])

    assert findings(world.create()) == {("consumer", urns[134])}


@pytest.mark.parametrize("typo", ["db.fin.olld", m.dataset("db.fin.olld")])
def test_19073_a_typo_is_refused_with_the_right_name(world, typo):
    with pytest.raises(PayneError, match=r"Did you mean:\s+\S+db\.fin\.old,"):
        world.create(dataset=typo)


def test_19068_two_records_do_not_prove_35_quiet_days(world):
    world.ingest(m.usage(OLD, 1), m.usage(OLD, 2))

    gate = world.create(require_usage=True, quiet_days=35)

    assert gate.state == "unverified"
    assert "2 of 35 days measured" in gate.reason


def test_7102_a_read_with_no_edge_blocks_and_names_the_reader(world):
    world.ingest(m.usage(OLD, 1, analyst=1))

    gate = world.create()

    assert (gate.state, gate.blocker.urn) == ("blocked", m.user("analyst"))
    assert "analyst" in gate.blocker.message


def test_openmetadata_23184_a_stale_edge_blocks_and_is_labelled(world):
    world.ingest(m.reads(VIEW, OLD, V2), m.sql(VIEW, "SELECT id FROM db.fin.v2 AS old -- was old"))

    gate = world.create()

    assert gate.state == "blocked"
    assert "probably a stale edge" in gate.blocker.message


def test_16018_a_blocker_whose_upstreams_empty_has_vanished(world):
    world.ingest(m.reads(VIEW, OLD))
    world.create()

    gate = world.after(m.reads(VIEW))

    assert (gate.state, findings(gate)) == ("unverified", {("vanished", VIEW)})


def test_19430_consumers_of_a_shards_base_keep_the_gate_shut(world):
    shard, base = m.dataset("db.events_20251120"), m.dataset("db.events")
    world.ingest(m.table(shard), m.table(base), m.reads(VIEW, base))

    gate = world.create(dataset=shard)

    assert (gate.state, findings(gate)) == ("unverified", {("twin", base)})


def test_19061_a_model_that_names_the_table_only_as_training_data_blocks(world):
    model = "urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)"
    world.ingest(m.record(model, "mlModelTrainingData", {"trainingData": [{"dataset": OLD}]}))

    gate = world.create()

    assert (gate.state, gate.blocker.urn) == ("blocked", model)


@pytest.mark.parametrize("left", [[], [m.user("someone")]])
def test_16909_dropping_the_owner_withdraws_the_approval(world, left):
    world.opened()

    gate = world.after(m.owners(OLD, *left))

    assert (gate.state, findings(gate)) == ("invalidated", {("owner", OLD)})


def test_16909_listing_the_owner_twice_changes_nothing(world):
    world.opened()
    before = world.history()

    assert world.after(m.owners(OLD, m.TEAM, m.TEAM)).state == "open"
    assert world.history() == before


def test_openmetadata_28917_the_same_facts_again_add_nothing(world):
    dev = [m.reads(m.dataset(f"db.copy{n}", "DEV"), OLD, V2) for n in range(5)]
    world.ingest(dev, m.usage(OLD, 1), m.usage(OLD, 2))
    before, history = world.opened(), world.history()
    world.wait(minutes=5)

    again = [*m.baseline(), *dev, m.usage(OLD, 1), m.usage(OLD, 2)]
    again += [m.schema(OLD, amount="Number", id="Number")]
    random.Random(1).shuffle(again)
    gate = world.after([each | {"systemMetadata": {"lastObserved": m.millis()}} for each in again])

    assert gate.state == "open"
    assert gate.evidence.fingerprint == before.evidence.fingerprint
    assert gate.evidence.newest_ingestion == m.NOW
    assert world.history() == history
