"""A page of gates, found through the index and shown as their histories leave them."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from payne.actions.workspace import Workspace
from payne.errors import PayneError
from payne.prose.gate import owner_name
from payne.rules.report import GateReport
from payne.rules.state import Status, assess
from payne.store.gates import Gates
from payne.store.listing import Query, Tally

_RELIST_BATCH = 200


class Row(NamedTuple):
    name: str
    # None if its history cannot be trusted.
    gate: GateReport | None
    owner: str
    is_mine: bool


class Page(NamedTuple):
    rows: list[Row]
    total: int
    tally: Tally
    now: datetime


def find_gates(workspace: Workspace, query: Query, offset: int, limit: int) -> Page:
    _bring_index_up_to_date(workspace)
    with workspace.store.reading() as gates:
        now = gates.now()
        tally, names = (
            gates.listing.tally(query, now),
            gates.listing.page(query, now, offset, limit),
        )
        statuses = _intact(gates, list(names))
        reports = {gate.name: gate for gate in gates.reports(list(statuses.values()))}
    owners = {name: owner_name(s.gate.terms, s.context.evidence) for name, s in statuses.items()}
    rows = [Row(n, reports.get(n), owners.get(n, ""), is_mine) for n, is_mine in names.items()]
    return Page(rows, tally.total(query.state, query.only_mine), tally, now)


def _bring_index_up_to_date(workspace: Workspace) -> None:
    with workspace.store.reading() as gates:
        outdated = gates.listing.outdated(gates.now())
    for start in range(0, len(outdated), _RELIST_BATCH):
        names = outdated[start : start + _RELIST_BATCH]
        with workspace.store.writing() as gates:
            statuses = _intact(gates, names, lock=True)
            for name in names:
                gates.listing.relist(name, statuses.get(name))


def _intact(gates: Gates, names: Sequence[str], *, lock: bool = False) -> dict[str, Status]:
    """One damaged history must not hide the other gates."""
    try:
        records, now = gates.load(names, lock=lock), gates.now()
    except PayneError:
        if len(names) == 1:
            return {}
        return {n: s for name in names for n, s in _intact(gates, [name], lock=lock).items()}
    return {each.gate.name: assess(each.gate, each.evidence, each.reading, now) for each in records}
