import copy

import pytest

from payne.errors import PayneError, RefusedError
from tests.standin.faults import Faults
from tests.support import metadata as m
from tests.support.metadata import OLD, V2, VIEW

TERMS = {"publish": True, "deadline": "2027-03-31", "goal": "Close the old warehouse"}
DEADLINE = 1806494400000


def marks(live):
    get = live.hub.store.get
    incidents = [get(urn, "incidentInfo") for urn in live.hub.store.aspects if ":incident:" in urn]
    deprecation = {k: v for k, v in get(OLD, "deprecation").items() if v and k != "actor"}
    return {
        "deprecation": deprecation,
        "tags": [each["tag"] for each in get(OLD, "globalTags").get("tags", ())],
        "links": [each["url"] for each in get(OLD, "institutionalMemory").get("elements", ())],
        "incidents": [each["status"]["state"] for each in incidents],
    }


def test_write_back_is_off_unless_the_gate_asks_for_it(live):
    live.opened()

    with pytest.raises(RefusedError, match="publish=true"):
        live.publish()
    live.cancel()
    assert live.hub.writes == 0


def test_files_cannot_be_written_back_to(world):
    world.create(**TERMS)

    with pytest.raises(PayneError, match="needs a DataHub server"):
        world.publish()


def test_an_open_gate_is_published_with_a_warning_to_confirm_it(live, monkeypatch):
    monkeypatch.setenv("PAYNE_PUBLIC_URL", "https://payne.example.com/")
    live.opened(**TERMS)

    assert live.publish().publication.confirmed

    found = marks(live)
    assert "confirm it with `payne gate check old`" in found["deprecation"].pop("note")
    assert found == {
        "deprecation": {"deprecated": True, "decommissionTime": DEADLINE, "replacement": V2},
        "tags": ["urn:li:tag:payne.open"],
        "links": ["https://payne.example.com/gates/old"],
        "incidents": [],
    }


def test_publishing_again_writes_nothing_and_never_alters_the_evidence(live):
    before = live.opened(**TERMS).evidence
    live.publish()
    writes, history = live.hub.writes, live.history()

    gate = live.publish()

    assert (live.hub.writes, live.history()) == (writes, history)
    assert (gate.state, gate.evidence) == ("open", before)
    assert {write["result"] for write in history[-1]["writes"]} == {"confirmed"}


def test_publishing_the_replacements_gate_does_not_alter_this_gates_fingerprint(live):
    live.create()
    live.create(name="v2", dataset=V2, replacement=None, publish=True)
    before = live.check().evidence.fingerprint

    live.publish("v2")

    assert live.check().evidence.fingerprint == before


def test_an_incident_stands_while_the_approval_is_invalidated(live):
    live.opened(**TERMS)
    live.publish()

    live.ingest(m.chart(OLD, title="[click](http://x) @all"))
    live.publish()
    assert (marks(live)["incidents"], marks(live)["tags"]) == (
        ["ACTIVE"],
        ["urn:li:tag:payne.invalidated"],
    )
    (urn,) = (urn for urn in live.hub.store.aspects if ":incident:" in urn)
    assert r"\[click\](http\://x) \@all" in live.hub.store.get(urn, "incidentInfo")["description"]
    live.hub.store.get(urn, "incidentInfo")["priority"] = 1

    live.ingest(m.chart())
    assert live.publish().state == "unverified"
    assert marks(live)["incidents"] == ["ACTIVE"]

    live.ingest(m.chart(V2))
    live.publish()
    assert marks(live)["incidents"] == ["RESOLVED"]
    assert live.hub.store.get(urn, "incidentInfo")["priority"] == 1


@pytest.mark.parametrize(
    "theirs",
    [
        {},
        {"deprecated": True, "note": "Ask the data office."},
        {"deprecated": True, "note": "Going.", "decommissionTime": 5, "replacement": VIEW},
        {"deprecated": True, "decommissionTime": DEADLINE, "replacement": V2},
    ],
)
def test_what_others_wrote_is_kept_and_cancelling_takes_only_our_marks_off(live, theirs):
    live.ingest(
        m.record(OLD, "deprecation", theirs),
        m.record(OLD, "globalTags", {"tags": [{"tag": "urn:li:tag:pii"}]}),
        m.record(
            OLD,
            "institutionalMemory",
            {"elements": [{"url": "https://wiki.example.com", "description": "Wiki"}]},
        ),
    )
    before = copy.deepcopy(marks(live))
    live.opened(**TERMS)
    live.publish()
    live.revise(deadline="2027-06-30")
    live.ingest(m.reads(VIEW, OLD))
    live.publish()

    during = marks(live)
    assert during["deprecation"]["note"].startswith(theirs.get("note", "[Payne gate old]"))
    assert during["deprecation"]["note"].count("Payne gate") == 1
    assert during["deprecation"]["decommissionTime"] == theirs.get(
        "decommissionTime", 1814356800000
    )
    assert (len(during["tags"]), len(during["links"])) == (2, 2)

    live.cancel()
    assert marks(live) == before | {"incidents": ["RESOLVED"]}


def test_a_date_that_someone_changes_after_us_becomes_theirs(live):
    live.create(**TERMS)
    live.publish()
    live.hub.store.get(OLD, "deprecation")["decommissionTime"] = 5

    live.publish()
    live.cancel()

    assert marks(live)["deprecation"] == {"decommissionTime": 5}


def test_turning_write_back_off_takes_the_marks_off_at_the_next_publish(live):
    before = marks(live)
    live.create(**TERMS)
    live.publish()

    live.revise(publish=False)
    live.publish()

    assert marks(live) == before


@pytest.mark.parametrize(
    ("fault", "result"),
    [
        (Faults(drops_writes=True), "unconfirmed"),
        (Faults(denied_privileges={"EDIT_DEPRECATION_PRIVILEGE"}), "failed"),
    ],
)
def test_a_write_that_did_not_land_is_reported_and_recorded(live, fault, result):
    live.opened(**TERMS)
    live.hub.faults = fault

    with pytest.raises(RefusedError, match=f"deprecation: {result}"):
        live.publish()

    assert not live.show().publication.confirmed
    assert {"what": "deprecation", "result": result}.items() <= live.history("published")[0][
        "writes"
    ][1].items()


def test_a_write_that_fails_after_it_landed_is_confirmed_and_not_doubled(live):
    live.opened(**TERMS)
    live.ingest(m.reads(VIEW, OLD))
    live.hub.faults.fails_after_writing = 99

    assert live.publish().publication.confirmed

    assert [len(marks(live)[what]) for what in ("tags", "links", "incidents")] == [1, 1, 1]


def test_cancelling_in_an_outage_ends_the_gate_and_the_marks_come_off_later(live):
    before = marks(live)
    live.opened(**TERMS)
    live.publish()
    live.hub.faults.down = True

    gate = live.cancel()
    assert (gate.state, gate.publication.confirmed) == ("cancelled", False)

    live.hub.faults.down = False
    live.publish()
    assert marks(live) == before


def test_an_earlier_gate_does_not_take_off_a_later_gates_marks(live):
    live.create(**TERMS)
    live.publish()
    live.cancel()
    live.create(name="again", **TERMS)
    live.publish("again")
    before = marks(live)

    live.publish()

    assert marks(live) == before


def test_a_late_clean_up_hands_its_fields_to_the_later_gate(live):
    before = marks(live)
    live.create(**TERMS)
    live.publish()
    live.hub.faults.down = True
    live.cancel()
    live.hub.faults.down = False
    live.create(name="again", **TERMS)
    live.publish("again")

    live.publish()
    assert marks(live)["deprecation"].keys() == {
        "deprecated",
        "note",
        "decommissionTime",
        "replacement",
    }

    live.cancel("again")
    assert marks(live) == before


def test_a_legacy_deprecation_and_a_link_with_our_url_outlive_the_gate(live):
    legacy = {"deprecated": True, "note": "Going.", "decommissionTime": 5}
    live.ingest(m.record(OLD, "datasetDeprecation", legacy))
    live.create(**TERMS)
    live.publish()
    links = live.hub.store.get(OLD, "institutionalMemory")["elements"]
    links.append(links[0] | {"description": "Read this"})

    live.cancel()

    assert marks(live)["deprecation"] == legacy
    assert [
        each["description"] for each in live.hub.store.get(OLD, "institutionalMemory")["elements"]
    ] == ["Read this"]


def test_publishing_does_not_bring_a_dropped_dataset_back(live):
    live.opened(**TERMS)
    live.retire()
    live.ingest(m.deleted(OLD))

    assert live.publish().publication.confirmed
    assert OLD not in live.hub.store.aspects
