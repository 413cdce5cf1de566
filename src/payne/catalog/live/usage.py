"""Usage and run times, read past DataHub's 24-hour cache."""

import threading
import time
from collections.abc import Collection
from datetime import date

from payne.catalog import aspects as a
from payne.catalog.base import Usage
from payne.catalog.live import graphql, rest
from payne.catalog.live.connection import Connection
from payne.catalog.live.graphql import Failure, InvalidOperationError
from payne.rules.urns import entity_type, is_dataset

_DAY = 86_400_000
_BATCH = 250
_MOST_RECORDS = 5_000
_DAILY = a.Granularity("DAY")


class _Metrics(a.Part):
    total_sql_queries: int | None
    unique_user_count: int | None


class _Bucket(a.Part):
    bucket: int
    metrics: _Metrics | None


class _User(a.Part):
    urn: str


class _UserCount(a.Part):
    user: _User | None
    count: int | None
    user_email: str | None


class _Aggregations(a.Part):
    total_sql_queries: int | None
    users: list[_UserCount] | None


class _Stats(a.Part):
    buckets: list[_Bucket]
    aggregations: _Aggregations


class _UsageRow(a.Part):
    usage_stats: _Stats | None


class _RunRow(a.Part):
    state: list[a.Activity] | None


class _UniqueOffsets:
    """The cache is keyed by start time, so no two calls within a day may use the same one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = 0

    def next(self) -> int:
        """Less than a day, in milliseconds."""
        with self._lock:
            self._last = max(self._last + 1, time.time_ns() // 1_000_000)
            return self._last % (_DAY - 1) + 1


_offsets = _UniqueOffsets()


def fetch_usage(
    connection: Connection, urns: Collection[str], since: date, exact: bool
) -> dict[str, Usage]:
    start = _millis(since)
    try:
        found = {} if exact else _summarised(connection, urns, start)
    except InvalidOperationError:
        # Before 1.3, GraphQL can only answer from the cache.
        found = {}
    left = [urn for urn in urns if urn not in found]
    records = connection.each(lambda urn: _records(connection, urn, start), left)
    return found | dict(zip(left, records, strict=True))


def fetch_activity(connection: Connection, urns: Collection[str], since: date) -> dict[str, Usage]:
    """Charts and dashboards are left without: their views would cost a request each."""
    found = dict.fromkeys(urns, Usage())
    runs = [urn for urn in urns if entity_type(urn) == "dataProcessInstance"]
    for urn, row in graphql.for_urns(connection, "RunEvents", runs, {}, _RunRow, _BATCH).items():
        found[urn] = (
            Usage(problem=row.problem) if isinstance(row, Failure) else Usage(row.state or ())
        )
    queries = [urn for urn in urns if entity_type(urn) == "query"]
    records = connection.each(lambda urn: _records(connection, urn, 0), queries)
    found.update(zip(queries, records, strict=True))
    try:
        datasets = _stats(connection, list(filter(is_dataset, urns)), _millis(since))
    except InvalidOperationError:
        return found
    for urn, stats in datasets.items():
        if isinstance(stats, _Stats):
            found[urn] = Usage(_days(stats, _millis(since)))
    return found


def _summarised(connection: Connection, urns: Collection[str], start: int) -> dict[str, Usage]:
    """What GraphQL's daily buckets can settle. Datasets that are left out need their records."""
    found, silent = {}, []
    for urn, stats in _stats(connection, urns, start).items():
        if isinstance(stats, Failure):
            found[urn] = Usage(problem=stats.problem)
            continue
        days = _days(stats, start)
        busy = [day for day in days if day.total_sql_queries or day.unique_user_count]
        users = tuple(
            a.UserCount(each.user.urn if each.user else None, each.count, each.user_email)
            for each in stats.aggregations.users or ()
            if each.count
        )
        if busy:
            found[urn] = Usage([*(day for day in days if day not in busy), _merged(busy, users)])
        elif users:
            # A bucket holds only the last record of its day, and an earlier one has reads.
            continue
        elif days:
            found[urn] = Usage(days)
        else:
            silent.append(urn)
    for urn, stats in _stats(connection, silent, _DAY).items():
        found[urn] = (
            Usage(problem=stats.problem)
            if isinstance(stats, Failure)
            else Usage(_days(stats, 0)[-1:])
        )
    return found


def _stats(
    connection: Connection, urns: Collection[str], start: int
) -> dict[str, _Stats | Failure]:
    variables = {"start": start - _offsets.next()}
    found: dict[str, _Stats | Failure] = {}
    for urn, row in graphql.for_urns(
        connection, "Usage", urns, variables, _UsageRow, _BATCH
    ).items():
        if isinstance(row, Failure):
            found[urn] = row
        elif row.usage_stats is None:
            found[urn] = Failure("DataHub denied its usage. Grant the token VIEW_DATASET_USAGE.")
        elif (
            not row.usage_stats.buckets
            and row.usage_stats.aggregations.total_sql_queries is not None
        ):
            # With no usage at all the total is null. A zero without buckets is a swallowed error.
            found[urn] = Failure("DataHub's usage query failed on the server.")
        else:
            found[urn] = row.usage_stats
    return found


def _days(stats: _Stats, start: int) -> list[a.Activity]:
    """A bucket without a count is a day that was not measured."""
    return [
        a.Activity(
            each.bucket,
            _DAILY,
            total_sql_queries=each.metrics.total_sql_queries,
            unique_user_count=each.metrics.unique_user_count,
        )
        for each in sorted(stats.buckets, key=lambda each: each.bucket)
        if each.bucket >= start and each.metrics and each.metrics != _Metrics(None, None)
    ]


def _merged(days: list[a.Activity], users: tuple[a.UserCount, ...]) -> a.Activity:
    """GraphQL names readers only for a whole period, so the days with reads become one record."""
    first, last = days[0].timestamp_millis, days[-1].timestamp_millis
    total = sum(max(day.total_sql_queries or 0, day.unique_user_count or 0) for day in days)
    span = a.Granularity("DAY", round((last - first) / _DAY) + 1)
    return a.Activity(first, span, total_sql_queries=total, user_counts=users)


def _records(connection: Connection, urn: str, start: int) -> Usage:
    try:
        records = rest.series(connection, urn, start, _MOST_RECORDS)
        if len(records) >= _MOST_RECORDS and start:
            return Usage(
                problem=f"it has {_MOST_RECORDS:,} usage records or more in the quiet period."
            )
        if not records and start:
            older = rest.series(connection, urn, 0, 100)
            newest = max((each.timestamp_millis // _DAY for each in older), default=0)
            records = [each for each in older if each.timestamp_millis // _DAY == newest]
    except rest.RefusalError as error:
        return Usage(problem=f"its usage could not be read. {error}")
    return Usage(records)


def _millis(day: date) -> int:
    return (day - date(1970, 1, 1)).days * _DAY
