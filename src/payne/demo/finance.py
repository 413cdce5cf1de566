"""The finance scenario as DataHub metadata."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from payne.demo.proposals import Proposal, lineage, ownership, proposals, schema, stamp, usage
from payne.rules.people import GROUP, USER
from payne.rules.urns import DatasetKey, name_of

PLATFORM = "duckdb"


def table(name: str, env: str = "PROD") -> str:
    return DatasetKey(PLATFORM, name, env).urn


LEDGER = table("finance.revenue_ledger")
LEGACY = table("finance.legacy_revenue_rollup")
REPLACEMENT = table("finance.revenue_v2")
CONSUMER = table("finance.finance_revenue_close")
DAY2_CONSUMER = table("planning.revenue_forecast_export")

FINANCE, PLATFORM_TEAM, PLANNING, SCIENCE = (
    GROUP + team for team in ("finance-analytics", "data-platform", "planning", "data-science")
)
APPROVERS = ("finance-lead", "platform-lead")
ENGINEER = "platform-engineer"
GATE = "legacy-revenue"

_TEAMS = {
    FINANCE: ("Finance Analytics", ["finance-lead"]),
    PLATFORM_TEAM: ("Data Platform", ["platform-lead", ENGINEER]),
    PLANNING: ("Financial Planning", ["planning-analyst"]),
    SCIENCE: ("Data Science", ["data-scientist"]),
}
_MONEY = "DECIMAL(18,2)"
_KEYS = {"revenue_month": "DATE", "region": "VARCHAR", "product_line": "VARCHAR"}
_LEGACY_COLUMNS = _KEYS | {
    "gross_revenue": _MONEY,
    "net_revenue_adjusted": _MONEY,
    "load_id": "BIGINT",
}
_REPLACEMENT_COLUMNS = _KEYS | {"gross_revenue": _MONEY, "adjusted_net_revenue": _MONEY}
_CLOSE_COLUMNS = _KEYS | {"gross_revenue": _MONEY, "net_revenue_adjusted": _MONEY}
_CLOSE_SQL = """\
-- Month-end close, by region and product line.
SELECT
    revenue_month,
    region,
    product_line,
    gross_revenue,
    {net_revenue}
FROM {source}
WHERE revenue_month >= DATE '2024-01-01'
"""
_MARTS = {
    "finance.regional_revenue": ("Closed revenue by region.", CONSUMER),
    "finance.product_margin": ("Margin by product line.", CONSUMER),
    "finance.board_pack_revenue": (
        "The figures in the board pack.",
        table("finance.regional_revenue"),
    ),
    "finance.tax_provision_input": (
        "Input to the tax provision.",
        table("finance.regional_revenue"),
    ),
}
_DASHBOARDS = {
    "Month-End Close": {"Net revenue by month": CONSUMER, "Gross to net": CONSUMER},
    "Regional Performance": {
        "Revenue by region": table("finance.regional_revenue"),
        "Margin by product": table("finance.product_margin"),
    },
    "Board Revenue Review": {"Quarterly revenue": table("finance.board_pack_revenue")},
}


def gate_keys(at: datetime) -> dict[str, Any]:
    return {
        "name": GATE,
        "dataset": LEGACY,
        "replacement": REPLACEMENT,
        "columns": {"net_revenue_adjusted": "adjusted_net_revenue", "load_id": None},
        "goal": "Close the old warehouse before its contract ends",
        "deadline": at.date() + timedelta(days=90),
        "owner": name_of(FINANCE),
        "approvers": list(APPROVERS),
        "recheck_every": "5s",
    }


def day1(at: datetime) -> list[Proposal]:
    return [*_people(at), *_core(at), *_behind_the_consumer(at), *_harmless_readers(at)]


def consumer(at: datetime, *, moved: bool) -> list[Proposal]:
    """`finance_revenue_close`, on the legacy table or on its replacement."""
    source, net = (
        (REPLACEMENT, "adjusted_net_revenue") if moved else (LEGACY, "net_revenue_adjusted")
    )
    sql = _CLOSE_SQL.format(
        source=name_of(source), net_revenue=f"{net} AS net_revenue_adjusted" if moved else net
    )
    origins = [(c, source, net if c == "net_revenue_adjusted" else c) for c in _CLOSE_COLUMNS]
    description = "Revenue as closed each month. Read only at month end."
    return _dataset(
        CONSUMER,
        at,
        description,
        FINANCE,
        _CLOSE_COLUMNS,
        lineage(CONSUMER, [source], origins),
        sql,
    )


def day2_consumer(at: datetime) -> list[Proposal]:
    columns = {"revenue_month": "DATE", "net_revenue_adjusted": _MONEY}
    sql = f"SELECT revenue_month, net_revenue_adjusted\nFROM {name_of(LEGACY)}\n"
    upstreams = lineage(DAY2_CONSUMER, [LEGACY], [(column, LEGACY, column) for column in columns])
    description = "Nightly export for the revenue forecast."
    return _dataset(DAY2_CONSUMER, at, description, PLANNING, columns, upstreams, sql)


def without_day2_consumer(at: datetime) -> list[Proposal]:
    """Undo an earlier run's Day 2."""
    upstreams = lineage(DAY2_CONSUMER, [])
    return proposals(DAY2_CONSUMER, at, status={"removed": True}, upstreamLineage=upstreams)


def new_owner(at: datetime) -> list[Proposal]:
    return proposals(LEGACY, at, ownership=ownership(PLANNING))


def quiet_day(at: datetime) -> list[Proposal]:
    """Yesterday's usage record, which shows no reads."""
    return proposals(LEGACY, at, datasetUsageStatistics=usage(at.date() - timedelta(days=1), {}))


def _dataset(
    urn: str,
    at: datetime,
    description: str,
    owner: str,
    columns: Mapping[str, str],
    upstreams: dict[str, Any],
    sql: str = "",
    *,
    removed: bool = False,
) -> list[Proposal]:
    view = {"viewProperties": {"materialized": False, "viewLanguage": "SQL", "viewLogic": sql}}
    return proposals(
        urn,
        at,
        status={"removed": removed},
        datasetProperties={"name": name_of(urn).rpartition(".")[2], "description": description},
        subTypes={"typeNames": ["View" if sql else "Table"]},
        ownership=ownership(owner),
        schemaMetadata=schema(urn, columns),
        upstreamLineage=upstreams,
        **(view if sql else {}),
    )


def _job_urn(name: str, cluster: str = "prod") -> str:
    return f"urn:li:dataJob:(urn:li:dataFlow:(airflow,finance,{cluster}),{name})"


def _job(urn: str, at: datetime, owner: str, reads: list[str], writes: list[str]) -> list[Proposal]:
    return proposals(
        urn,
        at,
        dataJobInfo={"name": name_of(urn), "type": {"string": "COMMAND"}},
        dataJobInputOutput={"inputDatasets": reads, "outputDatasets": writes},
        ownership=ownership(owner),
    )


def _people(at: datetime) -> Iterator[Proposal]:
    for team, (title, members) in _TEAMS.items():
        info = {"displayName": title, "admins": [], "members": [], "groups": []}
        yield from proposals(
            team, at, corpGroupInfo=info | {"email": f"{name_of(team)}@example.com"}
        )
        for member in members:
            profile = {"active": True, "displayName": member, "email": f"{member}@example.com"}
            yield from proposals(
                USER + member, at, corpUserInfo=profile, groupMembership={"groups": [team]}
            )


def _core(at: datetime) -> Iterator[Proposal]:
    ledger = _KEYS | {"amount": _MONEY, "adjustment": _MONEY}
    yield from _dataset(
        LEDGER, at, "Every revenue posting.", PLATFORM_TEAM, ledger, lineage(LEDGER, [])
    )
    for urn, description, owner, columns in (
        (LEGACY, "Monthly revenue, as the old warehouse rolls it up.", FINANCE, _LEGACY_COLUMNS),
        (REPLACEMENT, "Monthly revenue in the new warehouse.", PLATFORM_TEAM, _REPLACEMENT_COLUMNS),
    ):
        yield from _dataset(urn, at, description, owner, columns, lineage(urn, [LEDGER]))
    yield from _job(_job_urn("load_legacy_rollup"), at, PLATFORM_TEAM, [LEDGER], [LEGACY])
    yield from consumer(at, moved=False)
    # The close runs once a month, so a quiet week of usage says nothing about it.
    for days_ago in range(1, 31):
        readers = {USER + "finance-lead": 14} if days_ago == 23 else {}
        for urn in (LEGACY, CONSUMER):
            record = usage(at.date() - timedelta(days=days_ago), readers)
            yield from proposals(urn, at, datasetUsageStatistics=record)


def _behind_the_consumer(at: datetime) -> Iterator[Proposal]:
    for name, (description, upstream) in _MARTS.items():
        urn = table(name)
        yield from _dataset(urn, at, description, FINANCE, _CLOSE_COLUMNS, lineage(urn, [upstream]))
    changed = {"created": stamp(at), "lastModified": stamp(at)}
    for title, charts in _DASHBOARDS.items():
        chart_urns = [f"urn:li:chart:(looker,{_slug(chart)})" for chart in charts]
        for urn, (chart, source) in zip(chart_urns, charts.items(), strict=True):
            info = {"title": chart, "description": "", "lastModified": changed}
            yield from proposals(urn, at, chartInfo=info | {"inputs": [{"string": source}]})
        yield from proposals(
            f"urn:li:dashboard:(looker,{_slug(title)})",
            at,
            dashboardInfo={
                "title": title,
                "description": "",
                "lastModified": changed,
                "charts": chart_urns,
            },
            ownership=ownership(FINANCE),
        )
    journal, training = table("finance.journal_export"), _job_urn("train_revenue_anomaly")
    yield from _job(_job_urn("post_journal_entries"), at, FINANCE, [CONSUMER], [journal])
    yield from _dataset(
        journal, at, "Entries sent to the ledger.", FINANCE, _KEYS, lineage(journal, [])
    )
    yield from _job(
        _job_urn("file_tax_provision"), at, FINANCE, [table("finance.tax_provision_input")], []
    )
    yield from _job(training, at, SCIENCE, [table("finance.product_margin")], [])
    yield from proposals(
        "urn:li:mlModel:(urn:li:dataPlatform:mlflow,revenue_anomaly,PROD)",
        at,
        mlModelProperties={"description": "Flags unusual months.", "trainingJobs": [training]},
        ownership=ownership(SCIENCE),
    )


def _harmless_readers(at: datetime) -> Iterator[Proposal]:
    """Direct readers of the legacy table that do not block."""
    scratch = table("sandbox.rollup_copy", "DEV")
    for urn, description, upstream in (
        (scratch, "A copy for development.", LEGACY),
        (table("sandbox.rollup_experiment", "DEV"), "An experiment on the copy.", scratch),
        (table("qa.rollup_reconciliation", "QA"), "Compares the old rollup with the new.", LEGACY),
        (table("staging.close_rehearsal", "STG"), "A rehearsal of the close.", LEGACY),
    ):
        yield from _dataset(
            urn, at, description, PLATFORM_TEAM, _CLOSE_COLUMNS, lineage(urn, [upstream])
        )
    yield from _job(_job_urn("test_rollup_totals", "dev"), at, PLATFORM_TEAM, [LEGACY], [])
    old = table("finance.quarterly_summary_old")
    yield from _dataset(
        old, at, "Dropped last year.", FINANCE, _KEYS, lineage(old, [LEGACY]), removed=True
    )


def _slug(title: str) -> str:
    return title.lower().replace(" ", "_")
