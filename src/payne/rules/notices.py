"""What people are told about a gate, and when.

A notice's id is made from what it is about. Raising it twice is therefore harmless, and what
the id leaves out is what gets damped.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal

from payne.rules import events
from payne.rules.advice import advise
from payne.rules.people import Party
from payne.rules.schedule import unverified_for_a_while
from payne.rules.state import LABELS, Status
from payne.rules.values import Value, digest
from payne.text import count, listing, moment

Kind = Literal[
    "invalidated",
    "unverified",
    "ready_for_approval",
    "open",
    "deadline_at_risk",
    "reader_after_retirement",
]

# People are told once at each of these distances from the deadline, in days.
_DEADLINE_STAGES = (-1, 3, 14)
_CHANGE_THE_MARKS = (
    events.GateCreated | events.TermsRevised | events.SettingsChanged | events.ApprovalInvalidated
)


class Notice(Value, frozen=True):
    id: str
    kind: Kind
    gate: str
    headline: str
    what: str
    changes: tuple[str, ...]
    conditions: tuple[str, ...]
    # The consumer or other asset that is in the way, and whom to ask about it.
    asset: str
    owner: str
    next_action: str
    at: datetime
    audience: tuple[Party, ...]


def notices(status: Status, history: Sequence[events.Entry], known: int) -> Iterator[Notice]:
    """Those that are due, given that the first `known` entries are not new."""
    gate, now = status.gate, status.context.now
    for stamp, event, _ in history[known:]:
        if isinstance(event, events.ApprovalInvalidated):
            headline = LABELS["invalidated"]
            yield _notice(
                status, history, "invalidated", stamp.seq, headline, event.message, event.changes
            )
        elif isinstance(event, events.ReaderAfterRetirement):
            what = " ".join(finding.message for finding in event.findings[:5])
            yield _notice(
                status, history, "reader_after_retirement", stamp.seq, "Read after retirement", what
            )
    if progress := _progress(status, history, known):
        yield progress
    if (
        (since := gate.unverified_since)
        and not gate.is_cancelled
        and now >= since + unverified_for_a_while(gate)
    ):
        what = f"It has been unverified since {moment(since)}. {advise(status).reason}"
        about = (since.date(), len(gate.approvals))
        yield _notice(status, history, "unverified", about, LABELS["unverified"], what)
    if (deadline := gate.settings.deadline) and not gate.ending and status.state != "open":
        left = (deadline - now.astimezone(UTC).date()).days
        if (stage := next((days for days in _DEADLINE_STAGES if left <= days), None)) is not None:
            when = "has passed" if left < 0 else f"is {count(left, 'day')} away"
            what = (
                f"The deadline, {deadline}, {when}, and the gate is not open. "
                f"{advise(status).reason}"
            )
            yield _notice(
                status, history, "deadline_at_risk", (deadline, stage), "Deadline at risk", what
            )


def needs_write_back(status: Status, history: Sequence[events.Entry], known: int) -> bool:
    gate, new = status.gate, history[known:]
    has_marks = gate.published is not None and not gate.published.removal
    if not new or not (gate.settings.publish or has_marks):
        return False
    moved = known > 0 and history[known - 1].stamp.state != new[-1].stamp.state
    return moved or any(isinstance(entry.event, _CHANGE_THE_MARKS) for entry in new)


def _progress(status: Status, history: Sequence[events.Entry], known: int) -> Notice | None:
    """Ready or open: told on arrival, and at most once a day for the same approvals."""
    gate, state, now = status.gate, status.state, status.context.now
    if state not in ("awaiting_approval", "open") or len(history) == known:
        return None
    earlier = [entry.stamp for entry in history[:known]]
    lost_at = None
    while earlier and earlier[-1].state == "unverified":
        lost_at = earlier.pop().at
    recovered = lost_at is not None and now >= lost_at + unverified_for_a_while(gate)
    revised = any(isinstance(entry.event, events.TermsRevised) for entry in history[known:])
    if earlier and earlier[-1].state == state and not (recovered or revised):
        return None
    about = (now.date(), gate.revision, len(gate.approvals), recovered)
    kind: Kind = "open" if state == "open" else "ready_for_approval"
    changes = gate.observed.changes if gate.observed and kind != "open" else ()
    return _notice(status, history, kind, about, LABELS[state], advise(status).reason, changes)


def _notice(
    status: Status,
    history: Sequence[events.Entry],
    kind: Kind,
    about: object,
    headline: str,
    what: str,
    changes: tuple[str, ...] = (),
) -> Notice:
    gate, evidence = status.gate, status.context.evidence
    owners = [owner for owner in evidence.facts.owners if owner.answers_to(gate.terms.owner)]
    audience = owners or [Party(gate.terms.owner)]
    if kind in ("invalidated", "ready_for_approval"):
        audience += (
            party
            for place in evidence.places
            for party in (place.signers if place.group is None else (place.group, *place.signers))
        )
    failures = [each for each in status.failures if each.kind == "consumer"]
    if kind in ("invalidated", "reader_after_retirement", "deadline_at_risk"):
        urns = (urn for each in failures for urn in evidence.owners_to_ask(each.urn))
        audience += (Party(urn, evidence.asset(urn).emails) for urn in urns)
    broken = (
        f"{each.condition} ({each.result})" for each in status.verdicts if each.result != "pass"
    )
    return Notice(
        id=f"n-{digest([history[0].hash, kind, about])[:16]}",
        kind=kind,
        gate=gate.name,
        headline=headline,
        what=what,
        changes=changes,
        conditions=tuple(broken),
        asset=listing(evidence.label(each.urn) for each in failures),
        owner=listing(
            dict.fromkeys(
                evidence.whom_to_ask(each.urn) or "none in the catalog" for each in failures
            )
        ),
        next_action=advise(status).next_action,
        at=status.context.now,
        audience=tuple(dict.fromkeys(audience)),
    )
