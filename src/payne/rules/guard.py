"""What the guard needs to know of a gate, and what it says. Field names are public JSON keys."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from payne.rules.events import State
from payne.rules.evidence import Evidence
from payne.rules.report import GateReport
from payne.rules.urns import is_dataset, platform_of
from payne.rules.values import digest

FindingKind = Literal[
    "drop",
    "rename",
    "replace",
    "truncate",
    "delete_model",
    "cascade",
    "read",
    "unanalysed",
    "ungated",
]

_BROWNOUT = "_payne_brownout"
# PostgreSQL cuts a longer name short, without an error.
_LONGEST_NAME = 63


class GatedDataset(Struct):
    """A live or retired gate, and every urn that stands for its dataset."""

    gate: str
    dataset: str
    urns: list[str]
    replacement: str | None
    # The rest is filled only on request. A DROP with CASCADE of one of these takes the dataset.
    built_on: list[str] = []
    # A TRUNCATE with CASCADE of one of these empties it.
    foreign_keys_to: list[str] = []
    # Why those two lists may not be whole.
    unread: str = ""


class Clearance(Struct):
    """Whether a gate lets its dataset go, on a fresh read."""

    gate: str
    state: State
    clear: bool
    reason: str
    next_action: str
    # What a CASCADE would take with it, waived or not, in production or not.
    dependents: list[str]


class GuardFinding(Struct):
    path: str
    line: int
    kind: FindingKind
    message: str
    fix: str = ""
    gate: str | None = None
    dataset: str | None = None
    state: State | None = None


class GuardReport(Struct):
    passed: bool
    findings: list[GuardFinding]
    # Removals that a gate lets through.
    allowed: list[GuardFinding]
    files: int
    gates: int
    dialects: list[str]
    # The commit that was compared against.
    since: str | None
    warnings: list[str]


def brownout_name(table: str) -> str:
    """What the runbook renames a table to. The guard takes that name for the table."""
    room = _LONGEST_NAME - len(_BROWNOUT)
    if len(table.encode()) > room:
        table = (
            f"{table.encode()[: room - 7].decode(errors='ignore')}_{digest(table.casefold())[:6]}"
        )
    return table + _BROWNOUT


def is_table(kind: str) -> bool:
    """Only what the catalog calls a table is known not to be a view."""
    return kind in ("table", "external table", "sharded table")


def clearance(gate: GateReport, evidence: Evidence) -> Clearance:
    standing = [f for each in gate.conditions for f in each.findings if not f.waived]
    clear = gate.state in ("open", "retired") and not standing
    reason = standing[0].message if gate.state == "retired" and standing else gate.reason
    dependents = list(dict.fromkeys(_dependents(gate, evidence)))
    return Clearance(gate.name, gate.state, clear, reason, gate.next_action, dependents)


def _dependents(gate: GateReport, evidence: Evidence) -> Iterator[str]:
    facts = evidence.facts
    platforms = {"dbt", *map(platform_of, facts.members)}
    consumers = (*facts.consumers, *(each for twin in facts.twins for each in twin.consumers))
    # A consumer that has vanished from the catalog may still stand in the database.
    vanished = (f.urn for each in gate.conditions for f in each.findings if f.kind == "vanished")
    for urn in (*(each.urn for each in consumers if not each.removed), *vanished):
        group = (urn, *evidence.asset(urn).siblings)
        stored = any(is_table(evidence.asset(each).kind) for each in group)
        if is_dataset(urn) and platform_of(urn) in platforms and not stored:
            yield evidence.label(urn)
    for what, urn in evidence.attachments:
        if what.startswith("foreign key"):
            yield f"the foreign key of {evidence.label(urn)}"
