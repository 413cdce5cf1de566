import pytest

from tests.support import metadata as m
from tests.support import samples

LEAD = ("--as", "lead")


def test_waves_blockers_and_quiet_periods(dwh):
    dwh.tables(raw="", clean="raw", mart="clean", other="", fed="")
    job = m.job_urn("copy")
    dwh.cli.ingest(m.chart(dwh.urn("mart")), m.job(job, [dwh.urn("other")], [dwh.urn("fed")]))

    plan = dwh.create("raw clean mart other fed", "--deadline", "2030-03-31")

    assert list(map(dwh.short, plan["waves"])) == [["fed", "mart"], ["clean", "other"], ["raw"]]
    assert [(each["urn"], dwh.short(each["blocks"])) for each in plan["blockers"]] == [
        (m.CHART, ["clean", "mart", "raw"]),
        (job, ["other"]),
    ]
    starts = {each["gate"]: each["quiet_from"] for each in plan["tables"]}
    assert [starts[n] for n in ("raw", "clean", "mart")] == [
        "2030-03-24",
        "2030-03-16",
        "2030-03-08",
    ]


def test_a_member_blocks_what_it_reads_until_it_is_retired(anywhere):
    dwh = anywhere
    dwh.tables(a="", b="a")
    dwh.create("a b")
    assert "Retire db.fin.b first" in dwh.gate("show", "a").json["next_action"]

    assert [each["name"] for each in dwh("approve", *LEAD).json] == ["b"]
    assert dwh.gate("check", "a").json["state"] == "blocked"
    dwh("retire")
    assert dwh.states() == {"a": "awaiting_approval", "b": "retired"}
    dwh("approve", *LEAD)
    assert dwh.gate("check", "a").code == 0
    dwh.cli.file(dwh.cli("gate", "receipt", "a").out, "receipt.json")
    assert dwh.cli("receipt", "verify", "receipt.json").code == 0

    # Its shutdown is rolled back. That shows at once, and the next read withdraws the approval.
    dwh.gate("cancel", "b")
    assert dwh.states()["a"] == "unverified"
    assert dwh.gate("check", "a").json["state"] == "invalidated"


def test_a_retired_reader_that_is_read_again_closes_all_behind_it(dwh):
    dwh.tables(a="", b="a", c="b")
    dwh.create("a b c")
    for _ in "cb":
        dwh("approve", *LEAD), dwh("retire")
    dwh("approve", *LEAD)
    assert dwh.states()["a"] == "open"

    dwh.cli.ingest(m.chart(dwh.urn("c")))

    assert dwh.gate("check", "a").json["state"] == "unverified"
    assert dwh.gate("retire", "a").code == 1
    assert dwh.gate("show", "b").json["blocker"]["kind"] == "peer"


def test_a_retired_reader_may_leave_the_catalog(dwh):
    dwh.tables(a="", b="a")
    dwh.create("a b")
    dwh("approve", *LEAD), dwh.gate("retire", "b")

    dwh.cli.ingest(m.deleted(dwh.urn("b")))

    assert dwh.gate("check", "a").json["state"] == "awaiting_approval"
    assert dwh.define("update", "dataset\na\nb").json["added"] == []


def test_a_retired_table_of_another_campaign_still_blocks(dwh):
    dwh.tables(a="", b="a")
    dwh.create("a")
    dwh.cli("campaign", "create", "other", "--pattern", "b", "--approver", "lead")
    dwh.gate("approve", "b", *LEAD)
    assert dwh.gate("retire", "b").code == 0

    assert dwh.gate("check", "a").json["state"] == "blocked"


def test_a_cycle_opens_only_as_a_whole(anywhere):
    dwh = anywhere
    dwh.tables(a="c", b="a", c="b")
    assert len(dwh.create("a b c")["waves"]) == 1
    for name in "ab":
        assert dwh.gate("approve", name, *LEAD).json["state"] == "awaiting_approval"
    assert "Waiting for the gate c" in dwh.gate("show", "a").json["reason"]
    assert dwh.gate("retire", "a").code == 1

    dwh.gate("approve", "c", *LEAD)
    assert set(dwh.states().values()) == {"open"}

    dwh.gate("decline", "b", "--reason", "wait", *LEAD)
    assert "open" not in dwh.states().values()
    dwh.gate("approve", "b", *LEAD)
    dwh.cli.ingest(m.chart(dwh.urn("c")))
    checked = dwh.gate("check", "a")
    assert (checked.code, checked.json["blocker"]) == (1, None)
    assert len(dwh("plan").json["blockers"][0]["blocks"]) == 3


def test_a_cycle_retires_together(dwh):
    dwh.tables(a="b", b="a")
    dwh.create("a b")

    assert {each["state"] for each in dwh("approve", *LEAD).json} == {"open"}
    assert dwh("retire").code == 0

    assert [dwh.gate("check", name).json["blocker"] for name in "ab"] == [None, None]


def test_a_peer_that_this_read_discovers_is_read_too(dwh):
    dwh.tables(a="", b="")
    dwh.create("a b")
    dwh("approve", *LEAD)

    dwh.tables(a="b", b="a")
    dwh.cli.ingest(m.chart(dwh.urn("b")))

    assert dwh.gate("retire", "a").code == 1
    assert dwh.states()["b"] == "invalidated"


@pytest.mark.parametrize("dropped", [m.deleted, lambda urn: m.status(urn, removed=True)])
def test_a_dropped_reader_still_closes_the_gate_if_it_is_read_again(dwh, dropped):
    dwh.tables(a="", b="a")
    dwh.create("a b")
    dwh("approve", *LEAD), dwh("retire"), dwh("approve", *LEAD)
    dwh.cli.ingest(dropped(dwh.urn("b")))
    assert dwh.gate("check", "a").code == 0

    dwh.cli.ingest(m.chart(dwh.urn("b")))

    assert dwh.gate("check", "a").json["state"] == "unverified"
    assert dwh.short(dwh("plan").json["blockers"][0]["blocks"]) == ["a", "b"]


def test_a_reader_that_is_gone_and_whose_retirement_is_cancelled_has_vanished(dwh):
    dwh.tables(a="", b="a")
    dwh.create("a b")
    dwh("approve", *LEAD), dwh("retire"), dwh("approve", *LEAD)
    dwh.cli.ingest(m.deleted(dwh.urn("b")))
    dwh("plan"), dwh.gate("cancel", "b")

    assert dwh.gate("check", "a").json["blocker"]["kind"] == "vanished"


def test_a_cycle_can_be_dropped_one_table_at_a_time(dwh):
    dwh.tables(a="c", b="a", c="b")
    dwh.create("a b c")
    dwh("approve", *LEAD)

    for name in "abc":
        assert dwh.gate("retire", name).code == 0
        dwh.cli.ingest(m.deleted(dwh.urn(name)))
        assert set(dwh("plan").json["states"]) <= {"open", "retired"}


def test_each_gate_is_decided_on_its_own_fingerprint(dwh):
    dwh.tables(a="", b="")
    dwh.create("a b")
    dwh.cli.ingest(m.reads(m.dataset("db.dev.copy", "DEV"), dwh.urn("b")))

    ran = dwh("approve", *LEAD)

    assert (ran.code, ["error" in each for each in ran.json]) == (1, [False, True])
    assert dwh.states() == {"a": "open", "b": "awaiting_approval"}
    assert dwh("retire", "--gate", "a=0000").code == 1
    assert dwh("approve", "--as", "stranger").code == 1


def test_one_consumer_is_waived_on_every_gate_that_it_holds(dwh):
    dwh.tables(a="", b="", c="")
    dwh.cli.ingest(m.chart(dwh.urn("a"), dwh.urn("b")))
    dwh.create("a b c")

    ran = dwh("waive", m.CHART, "--reason", "Unused", "--until", "14d")

    assert [(each["name"], each["revision"]) for each in ran.json] == [("a", 2), ("b", 2)]
    assert dwh("plan").json["blockers"] == []


def test_a_plan_made_in_an_outage_says_that_it_is_incomplete(dwh):
    dwh.tables(a="")
    dwh.create("a")
    (dwh.cli.folder.path / "zz.json").write_text("[{")

    ran = dwh("plan")

    assert (ran.code, ran.json["complete"]) == (1, False)
    assert "blockers may be missing" in dwh.cli("campaign", "show", "dwh").out


def test_an_owner_gets_one_digest(anywhere, webhook):
    dwh, names = anywhere, [f"t{number}" for number in range(40)]
    dwh.cli.setenv("PAYNE_NOTIFY", webhook.url)
    dwh.cli.ingest(*(m.table(dwh.urn(name)) for name in names))
    dwh.create(" ".join(names), "--owner", "finance")

    dwh.cli("worker", "--once")
    dwh("approve", *LEAD)
    dwh.cli.ingest(m.chart(*map(dwh.urn, names)))
    dwh("plan")
    dwh.cli("worker", "--once")

    assert [each["title"] for each in webhook.received] == [
        f"{news}: 40 gates of the campaign dwh"
        for news in (
            "Ready for approval",
            "Open under current evidence",
            "Previous approval invalidated",
        )
    ]
    assert all(name in webhook.received[-1]["message"] for name in [*names, "Sales"])


def test_waves_over_showcase_respect_every_edge(cli):
    (folder,) = samples.paths("showcase-ecommerce")
    cli.setenv("PAYNE_CATALOG", str(folder))
    flags = ("--pattern", "*", "--platform", "snowflake", "--owner", "o", "--approver", "a")
    assert cli("campaign", "create", "all", *flags).code == 0

    waves = cli("campaign", "plan", "all", "--json").json["waves"]

    wave_of = {urn: number for number, wave in enumerate(waves) for urn in wave}
    expected = samples.expected("showcase-ecommerce")
    assert set(wave_of) == {urn for urn in expected if ":snowflake," in urn}
    edges = [(urn, reader) for urn in wave_of for reader in _behind(expected, urn) & set(wave_of)]
    assert len(edges) > 10
    assert [(urn, reader) for urn, reader in edges if wave_of[reader] >= wave_of[urn]] == []


def _behind(expected, urn):
    """From the catalog's expected answers, which Payne had no part in."""
    found, pending = set(), [urn]
    while pending:
        new = set(expected.get(pending.pop(), {}).get("consumers", ())) - found
        found |= new
        pending += new
    return found
