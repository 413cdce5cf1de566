"""Who approves, and how long an approval lasts."""

import pytest

from payne.errors import PayneError, RefusedError
from tests.support import metadata as m
from tests.support.metadata import OLD, V2, VIEW

REVIEWERS = "urn:li:corpGroup:reviewers"


def causes(world):
    return [event["cause"] for event in world.history("approval_invalidated")]


def test_an_approval_stays_withdrawn_after_the_new_consumer_leaves(world):
    world.opened()
    world.wait(minutes=5)

    gate = world.after(m.reads(VIEW, OLD))
    assert gate.state == "invalidated"
    assert gate.reason.startswith("New production consumer detected")
    assert gate.next_action.startswith("Resolve the dependency and record a current approval")

    gate = world.after(m.reads(VIEW, V2))
    assert gate.state == "awaiting_approval"
    assert [approval.current for approval in gate.approvals] == [False]
    (event,) = world.history("approval_invalidated")
    assert (event["snapshot_before"], event["snapshot_after"]) == (1, 2)
    assert event["first_seen"] == "2026-06-15T12:05:00Z"
    assert event["changes"] == ["Added consumer: db.fin.report (snowflake dataset), production"]
    assert world.approve().state == "open"


def test_a_partial_approval_is_withdrawn_too(world):
    world.create(approvers=["lead", "second"])
    assert world.approve().state == "awaiting_approval"

    world.after(m.reads(VIEW, OLD))
    world.after(m.reads(VIEW, V2))

    assert world.approve("second").waiting_for == ("lead",)


def test_an_outage_suspends_and_is_recorded_once(world):
    world.opened()
    world.outage()

    assert [world.check().state, world.check().state, world.show().state] == ["unverified"] * 3
    assert "zz.json, line 1" in world.show().reason
    world.recover()

    assert world.check().state == "open"
    assert len(world.history("read_failed")) == 1
    assert causes(world) == []


@pytest.mark.parametrize("trouble", ["outage", "unknown"])
def test_staying_unverified_too_long_withdraws_for_good(world, trouble):
    world.opened(max_unverified="2h")
    world.wait(days=3)
    if trouble == "outage":
        world.outage()
    else:
        world.ingest(m.schema(V2))
    world.check()

    world.wait(hours=2)
    assert world.check().approvals[0].current
    world.wait(seconds=1)
    assert not world.show().approvals[0].current

    if trouble == "outage":
        world.recover()
    assert world.after(m.table(V2)).state == "awaiting_approval"
    assert causes(world) == ["unverified_too_long"]


def test_old_evidence_reads_unverified_with_nobody_checking_and_costs_no_approval(world):
    world.opened()

    world.wait(hours=1)
    assert world.show().state == "open"
    world.wait(seconds=1)
    assert world.show().state == "unverified"

    world.wait(days=3)
    assert world.check().state == "open"


def test_evidence_dated_in_the_future_is_not_fresh_and_does_not_stall_the_gate(world):
    world.opened()
    world.wait(days=-1)

    assert world.show().state == "unverified"
    assert world.after(m.reads(VIEW, OLD)).state == "invalidated"


def test_max_catalog_age_wants_a_recent_ingestion_of_the_dataset_itself(world):
    def ingested(urn, days_ago):
        return m.record(urn, "status", {}, observed=m.millis(days_ago))

    assert world.create(max_catalog_age="2d").state == "unverified"
    assert world.after(ingested(OLD, 3), ingested(VIEW, 0)).state == "unverified"
    with pytest.raises(RefusedError, match="last ingested"):
        world.approve()
    assert world.after(ingested(OLD, 1)).state == "awaiting_approval"


@pytest.mark.parametrize(
    ("change", "same_fingerprint"),
    [
        (m.reads(m.dataset("db.copy", "DEV"), OLD), False),
        (m.record(OLD, "datasetProperties", {"description": "New words"}), True),
        (m.record(OLD, "globalTags", {"tags": [{"tag": "urn:li:tag:pii"}]}), True),
        (m.record(OLD, "deprecation", {"deprecated": True, "note": "Going"}), True),
    ],
)
def test_a_change_that_breaks_no_condition_withdraws_nothing(world, change, same_fingerprint):
    before = world.opened().evidence.fingerprint

    gate = world.after(change)

    assert gate.state == "open"
    assert (gate.evidence.fingerprint == before) == same_fingerprint


def test_approving_reads_again_and_shows_the_difference(world):
    seen = world.create().evidence.fingerprint
    world.ingest(m.reads(m.dataset("db.copy", "DEV"), OLD))

    with pytest.raises(
        RefusedError, match=r"evidence changed.*snapshot 1.*Added consumer: db.copy"
    ):
        world.approve(seen=seen)

    assert world.show().evidence.snapshot == 2
    assert world.approve().state == "open"


def test_a_fingerprint_of_other_terms_is_refused(world):
    seen = world.create().evidence.fingerprint
    world.revise(quiet_days=1)

    with pytest.raises(RefusedError, match=r"terms changed.*quiet_days: 7 → 1"):
        world.approve(seen=seen)
    with pytest.raises(RefusedError, match="not a fingerprint of this gate"):
        world.approve(seen="0")


def test_nothing_is_approved_while_blocked_or_unreadable(world):
    world.create()
    world.outage()
    with pytest.raises(RefusedError, match="Cannot verify"):
        world.approve()
    world.recover()
    world.after(m.reads(VIEW, OLD))
    with pytest.raises(RefusedError, match="Shutdown blocked"):
        world.approve()

    assert world.history("approval_recorded") == []


@pytest.mark.parametrize("approver", ["lead", m.user("lead"), "lead@example.com"])
@pytest.mark.parametrize("actor", ["lead", m.user("lead"), "Lead@Example.com"])
def test_a_person_is_matched_by_id_urn_or_e_mail(world, approver, actor):
    world.create(approvers=[approver])

    (approval,) = world.approve(actor).approvals

    assert (approval.current, approval.identified, approval.place) == (True, "declared", approver)


@pytest.mark.parametrize("actor", ["stranger", "reviewers", REVIEWERS, "gone"])
def test_only_a_member_signs_for_a_group(world, actor):
    world.ingest(m.person("ann", REVIEWERS), m.person("gone", REVIEWERS))
    world.ingest(m.status(m.user("gone"), removed=True))
    world.create(approvers=["reviewers"])

    with pytest.raises(RefusedError):
        world.approve(actor)
    assert world.approve("ann@example.com").state == "open"


def test_one_person_fills_one_place_whatever_the_order_or_spelling(world):
    world.ingest(m.person("zoe", REVIEWERS), m.person("bob", REVIEWERS))
    world.create(approvers=["reviewers", "zoe"])

    world.approve("zoe")
    assert world.approve("zoe@example.com").state == "awaiting_approval"
    assert len(world.history("approval_recorded")) == 1
    assert world.approve("bob").state == "open"


def test_one_person_listed_twice_is_refused(world):
    with pytest.raises(PayneError, match="one person"):
        world.create(approvers=["lead", "lead@example.com"])


def test_creating_warns_of_an_unknown_approver_and_of_no_worker(world):
    warnings = " ".join(world.try_create(approvers=["lead", "leed"]).warnings)

    assert "does not know the approver leed" in warnings
    assert "approver lead" not in warnings
    assert "No worker" in warnings


def test_whoever_last_changed_the_terms_cannot_approve_alone(world):
    world.create()
    world.revise(by="lead@example.com", quiet_days=1)
    with pytest.raises(RefusedError, match="cannot be the only approver"):
        world.approve()

    world.revise(by="lead", allow_self_approval=True)

    assert world.approve().state == "open"
    assert any("Self-approved" in line for line in world.receipt()["limitations"])


def test_the_author_may_be_one_of_two_approvers(world):
    world.create(by="lead", approvers=["lead", "second"])
    world.approve()

    assert world.approve("second").state == "open"


def test_new_terms_withdraw_and_new_settings_do_not(world):
    world.opened()

    gate = world.revise(goal="Save money", deadline="2027-01-31", recheck_every="1m")
    assert (gate.state, gate.revision, gate.goal) == ("open", 1, "Save money")
    assert len(world.history("settings_changed")) == 1

    world.revise(quiet_days=8)
    gate = world.revise(quiet_days=7)
    assert (gate.state, gate.revision) == ("awaiting_approval", 3)
    assert causes(world) == ["terms_revised"]


def test_a_gate_keeps_its_dataset(world):
    world.ingest(m.table(VIEW))
    world.create()

    with pytest.raises(PayneError, match="Create another gate"):
        world.revise(dataset=VIEW)


def test_an_approver_takes_an_approval_back_even_in_an_outage(world):
    world.opened()
    world.outage()
    with pytest.raises(RefusedError, match="not an approver"):
        world.decline("stranger")

    world.decline()
    world.recover()

    assert world.check().state == "awaiting_approval"
    assert "lead declined: not yet" in world.show().reason
    assert causes(world) == ["taken_back"]


@pytest.mark.parametrize("decliner", ["ann", "cat"])
def test_a_no_from_any_member_closes_the_groups_place(world, decliner):
    world.ingest(*(m.person(name, REVIEWERS) for name in ("ann", "bob", "cat")))
    world.create(approvers=["reviewers"])
    world.approve("ann")
    world.approve("bob")

    assert world.decline(decliner).state == "awaiting_approval"
