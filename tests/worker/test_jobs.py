"""The worker's jobs, on a clock that the test turns."""

import os

import pytest

from payne.catalog import files
from payne.catalog.gather import Gatherer
from payne.monitor.jobs import Jobs
from payne.notify.routes import Routes
from tests.standin.faults import Faults
from tests.support import metadata as m
from tests.support.metadata import OLD, V2, VIEW

INVALIDATED, READY = "Previous approval invalidated: old", "Ready for approval: old"
OPEN, UNVERIFIED = "Open under current evidence: old", "Cannot verify: old"
NEW_CONSUMER = [m.reads(VIEW, OLD), m.owners(VIEW, m.user("ann")), *m.person("ann")]


@pytest.fixture
def work(world, webhook):
    def after(routes=None, **duration):
        world.wait(**duration)
        return Jobs(world.workspace, Routes([webhook.url]) if routes is None else routes).run_once()

    return after


def test_a_gate_is_checked_once_in_each_interval(world, work):
    world.opened(recheck_every="10m")

    checks = [work(minutes=1)["open"] for _ in range(30)]

    assert checks == ([0] * 9 + [1]) * 3
    assert world.show().monitoring.next_check > world.now


def test_an_invalidation_says_what_changed_who_owns_it_and_what_to_do(world, work, webhook):
    world.opened()
    world.ingest(NEW_CONSUMER)

    work(minutes=5)

    assert webhook.titles() == [READY, OPEN, INVALIDATED]
    said = webhook.received[-1]["message"]
    for part in ("Added consumer: db.fin.report", "no_production_consumers (fail)", "Owner: ann"):
        assert part in said
    assert "Next: Resolve the dependency" in said
    assert "/gates/old" in said
    assert [each.status for each in world.show().monitoring.deliveries] == ["delivered"] * 3


def test_a_waiver_that_expires_between_checks_is_noticed_when_it_does(world, work, webhook):
    world.ingest(NEW_CONSUMER)
    world.waive(world.create(recheck_every="1d", max_evidence_age="2d").blocker.id, "10m")
    world.approve()

    work(minutes=10, seconds=1)

    assert webhook.titles()[-1] == INVALIDATED
    assert world.history("approval_invalidated")[0]["actor"] == "worker"


def test_a_passing_outage_is_not_told_and_a_long_one_is_told_once(world, work, webhook):
    world.opened(max_unverified="2h")
    work()
    webhook.received.clear()
    for _ in range(3):
        world.outage()
        work(minutes=5)
        world.recover()
        work(minutes=5)
    assert webhook.titles() == []

    world.outage()
    for _ in range(8):
        work(minutes=5)
    assert webhook.titles() == [UNVERIFIED]
    world.recover()
    work(minutes=5)
    assert webhook.titles() == [UNVERIFIED, OPEN]

    world.outage()
    work(minutes=5)
    work(hours=2, seconds=1)
    assert sorted(webhook.titles()[2:]) == [UNVERIFIED, INVALIDATED]


def test_flapping_is_damped_in_notices_and_never_in_invalidation(world, work, webhook):
    def flap():
        world.ingest(m.reads(VIEW, OLD))
        work(minutes=5)
        world.ingest(m.reads(VIEW, V2))
        work(minutes=5)

    world.create()
    for _ in range(3):
        flap()
    assert webhook.titles() == [READY]

    for _ in range(3):
        world.approve()
        flap()
    assert webhook.titles().count(INVALIDATED) == len(world.history("approval_invalidated")) == 3


def test_a_deadline_is_told_at_each_stage_unless_the_gate_is_open(world, work, webhook):
    world.ingest(NEW_CONSUMER, m.table(m.dataset("db.quiet")))
    world.create(deadline="2026-07-05")

    for _ in range(25):
        work(days=1)

    said = [each["message"].partition(", and")[0] for each in webhook.received]
    assert said == [
        f"The deadline, 2026-07-05, {when}"
        for when in ("is 14 days away", "is 3 days away", "has passed")
    ]


def test_an_open_gate_has_no_deadline_at_risk(world, work, webhook):
    world.opened(deadline="2026-07-05")

    work(days=19)

    assert webhook.ids("Deadline") == []


def test_a_retired_gate_is_watched_for_thirty_days(world, work, webhook):
    world.opened()
    world.retire()
    work(days=29)
    world.ingest(NEW_CONSUMER)

    work(hours=1)
    assert webhook.titles()[-1] == "Read after retirement: old"

    work(days=1)
    assert (work(days=1), world.show().monitoring.next_check) == ({}, None)


def test_a_cancelled_gate_and_another_catalogs_gate_are_left_alone(world, work):
    world.create()
    world.cancel()
    world.create(name="again")
    assert work(Routes(), hours=1) == {"awaiting_approval": 1}

    world.catalog.name = "staging"
    assert work(Routes(), hours=1) == {}


@pytest.mark.parametrize("fault", ["its history is damaged", "its evidence raises"])
def test_one_gate_that_raises_does_not_starve_the_others(world, work, monkeypatch, fault):
    world.ingest(m.table(m.dataset("db.bad")))
    world.create(name="bad", dataset="db.bad")
    world.opened()
    if fault == "its history is damaged":
        with world.store.database.writing() as connection:
            connection.exec_driver_sql("UPDATE gates SET head_hash = '' WHERE name = 'bad'")
    else:
        witnesses = Gatherer._witnesses
        monkeypatch.setattr(
            Gatherer, "_witnesses", lambda self, s: witnesses(self, s if s.gate == "old" else None)
        )

    results = work(Routes(), minutes=5)

    assert results == {"open": 1, "error" if "history" in fault else "unverified": 1}
    assert work(Routes(), seconds=1) == {}


def test_files_are_parsed_again_only_when_one_has_changed(world, work, monkeypatch):
    parsed, read_changes = [], files.read_changes
    monkeypatch.setattr(
        files, "read_changes", lambda path: parsed.append(path) or read_changes(path)
    )
    monkeypatch.setattr(files, "_COARSEST_CLOCK_NS", 0)
    file = world.ingest(m.reads(VIEW, m.dataset("db.fin.new")))
    world.opened()
    parsed.clear()

    work(minutes=5)
    assert parsed == []

    # The same size and modification time, as a copy that keeps times would leave it.
    before = file.stat()
    file.write_text(file.read_text().replace("db.fin.new", "db.fin.old"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert work(minutes=5)["invalidated"] == 1


def test_a_receiver_that_is_down_is_retried_with_back_off_and_gets_notices_in_order(
    world, work, webhook
):
    world.opened()
    world.after(NEW_CONSUMER)
    webhook.status = 503

    attempts = [work(seconds=1)["failed"] for _ in range(30)]
    assert (attempts[0], 4 < sum(attempts) < 10, sum(attempts[20:]) <= 1) == (1, True, True)
    first = world.show().monitoring.deliveries[0]
    assert (first.status, first.error) == ("retrying", "The receiver answered 503.")

    webhook.status = 200
    work(minutes=5)
    assert webhook.titles() == [READY, OPEN, INVALIDATED]


def test_a_delivery_is_given_up_after_three_days_and_shown_as_failed(world, work, webhook):
    world.create()
    webhook.status = 404
    work()

    work(days=3)

    assert [each.status for each in world.show().monitoring.deliveries] == ["failed"]


def test_correcting_a_broken_url_sends_what_was_pending(world, work, webhook):
    world.opened()
    world.after(NEW_CONSUMER)
    work(Routes(["json://127.0.0.1:1/typo"]))

    for _ in range(4):
        work(seconds=2)

    assert webhook.titles() == [READY, OPEN, INVALIDATED]


def test_good_news_that_is_refused_does_not_hold_an_alarm_back_or_follow_it(world, work, webhook):
    world.create()
    webhook.status = 400
    work()
    world.approve()
    world.after(NEW_CONSUMER)
    webhook.status = 200
    work()
    work(hours=1)

    assert webhook.titles()[-1] == INVALIDATED


def test_the_notices_of_one_action_keep_their_order(world, work, webhook):
    world.opened(approvers=["lead@example.com"])
    work()
    world.revise(quiet_days=1)
    webhook.status = 503
    assert work()["failed"] == 1

    webhook.status = 200
    work(seconds=2)

    assert webhook.titles()[-2:] == [INVALIDATED, READY]
    assert "--as lead@example.com" in webhook.received[-1]["message"]


def test_the_gates_owner_is_told_even_if_they_do_not_own_the_dataset(world, work, mailbox):
    world.ingest(m.record(m.TEAM, "corpGroupInfo", {"email": "money+data@example.com"}))
    world.ingest(m.person("lead", email="o'brien@example.com"))
    world.opened()
    world.ingest(m.owners(OLD))

    work(Routes(mail=mailbox.url), minutes=5)

    assert mailbox.recipients("Previous") == ["money+data@example.com"]


def test_a_notice_that_no_route_takes_shows_on_the_gate(world, work, webhook):
    world.create()

    work(Routes(owners={"someone-else": [webhook.url]}))

    assert [(each.route, each.status) for each in world.show().monitoring.deliveries] == [
        ("nobody", "failed")
    ]


def test_outages_that_keep_coming_must_last_longer_to_be_told(world, work, webhook):
    def outage(minutes):
        world.outage()
        for _ in range(minutes // 5):
            work(minutes=5)
        world.recover()
        work(minutes=5)

    world.opened()
    for minutes in (20, 20, 20, 40):
        outage(minutes)

    assert webhook.titles()[2:] == [UNVERIFIED, OPEN] * 2


def test_a_passing_fault_does_not_put_the_deadline_at_risk(world, work, webhook):
    world.opened(deadline="2026-07-05")
    world.outage()

    work(days=10)

    assert webhook.ids("Deadline") == []


def test_a_gate_that_was_changed_on_stale_evidence_is_told_when_it_is_fresh_again(
    world, work, webhook
):
    world.ingest(NEW_CONSUMER)
    blocker = world.create().blocker.id
    world.wait(hours=2)
    world.waive(blocker, "5d")

    work()

    assert webhook.titles() == [READY]


def test_a_dead_route_does_not_hold_up_a_live_one_and_urls_are_not_stored(world, work, webhook):
    world.opened()

    work(Routes(["json://user:hunter2@127.0.0.1:1/secret-path", webhook.url]))

    assert webhook.titles() == [READY, OPEN]
    with world.store.database.reading() as connection:
        stored = str(connection.exec_driver_sql("SELECT * FROM deliveries").all())
    assert ("hunter2" in stored, "secret-path" in stored) == (False, False)


def test_an_owner_gets_their_own_route_or_else_their_catalog_e_mail(world, work, webhook, mailbox):
    world.ingest(m.record(m.TEAM, "corpGroupInfo", {"email": "money@example.com"}))
    world.opened()
    world.ingest(NEW_CONSUMER, m.chart(OLD), m.owners(m.CHART, m.user("bob")), m.person("bob"))
    own = {"bob@example.com": [f"json://{webhook.address}/bob"]}

    work(Routes(owners=own, mail=mailbox.url), minutes=5)

    assert webhook.titles("/bob") == [INVALIDATED]
    assert mailbox.recipients("Previous") == [
        "ann@example.com",
        "lead@example.com",
        "money@example.com",
    ]
    assert mailbox.recipients("Open") == ["money@example.com"]


def test_catalog_text_cannot_mention_mark_up_or_add_headers(world, work, webhook, mailbox):
    title = (
        "@channel a@everyone.example <!here> <b>x</b> [a](http://evil.example) *b* "
        "`c` _d_ #ops\r\nBcc: x@evil.example"
    )
    address = "ann@example.com\r\nBcc: x@evil.example"
    world.opened()
    world.ingest(
        m.chart(OLD, title=title),
        m.owners(m.CHART, m.user("ann"), m.user("a@b.example,c@evil.example")),
    )
    world.ingest(m.person("ann", email=address))

    work(Routes([webhook.url], mail=mailbox.url), minutes=5)

    said = webhook.received[-1]["message"]
    assert "channel" in said
    assert not set(said) & set("<>[]*`#\r")
    assert ("@channel" in said, "@everyone" in said) == (False, False)
    assert (said.count("://"), "_d_" in said) == (1, False)
    assert mailbox.recipients("Previous") == ["lead@example.com"]
    assert not any(mail["Bcc"] or "<b>" in mail.as_string() for _, mail in mailbox.received)


def test_each_change_is_written_back_and_a_failed_write_is_retried(live):
    def tags(**duration):
        live.wait(**duration)
        Jobs(live.workspace, Routes()).run_once()
        return [
            each["tag"].rpartition(".")[2] for each in live.hub.store.get(OLD, "globalTags")["tags"]
        ]

    live.opened(publish=True)
    assert tags() == ["open"]
    writes = live.hub.writes
    assert (tags(minutes=5), live.hub.writes) == (["open"], writes)

    live.ingest(NEW_CONSUMER)
    live.hub.faults = Faults(drops_writes=True)
    assert tags(minutes=5) == ["open"]
    assert live.show().monitoring.deliveries[-1].status == "retrying"

    live.hub.faults = Faults()
    assert tags(seconds=2) == ["invalidated"]
    assert {each.status for each in live.show().monitoring.deliveries} == {"delivered"}


def test_write_back_to_files_fails_once_and_says_why(world, work):
    world.create(publish=True)

    work(Routes())

    (delivery,) = world.show().monitoring.deliveries
    assert (delivery.status, "needs a DataHub server" in delivery.error) == ("failed", True)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("PAYNE_NOTIFY", "json://127.0.0.1/a, nonsense://hunter2", "URL 2 of PAYNE_NOTIFY"),
        ("PAYNE_NOTIFY_MAIL", "json://127.0.0.1/hunter2", "PAYNE_NOTIFY_MAIL"),
        ("PAYNE_NOTIFY_OWNERS", "nowhere.yaml", "nowhere.yaml"),
        ("PAYNE_NOTIFY_OWNERS", "owners.yaml", "The entry for finance"),
    ],
)
def test_a_bad_route_stops_the_worker_at_the_start_without_repeating_it(
    cli, name, value, complaint
):
    cli.file("finance: {url: hunter2}", "owners.yaml")
    cli.setenv(name, value)

    ran = cli("worker", "--once")

    assert (ran.code, complaint in ran.err, "hunter2" in ran.err) == (2, True, False)
