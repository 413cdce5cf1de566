"""Why a gate reads as it does, as the rules tell it. The field names are public JSON keys."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from payne.rules.advice import advise
from payne.rules.findings import Finding
from payne.rules.mapping import Suggestion, suggest
from payne.rules.state import Status
from payne.text import count, listing, moment

_MOST_CITED = 10


class Explanation(Struct):
    summary: str
    citations: list[str]
    questions: list[str]
    # A draft for the owner of what blocks. Payne never sends it.
    message: str
    columns: list[Suggestion]
    source: Literal["model", "rules"] = "rules"


def explain(status: Status) -> Explanation:
    gate, evidence = status.gate, status.context.evidence
    blocker = status.findings[0] if status.findings and not gate.is_cancelled else None
    cited = [finding.urn for finding in status.findings[:_MOST_CITED]] if blocker else []
    if blocker:
        cited[1:1] = (*blocker.related, evidence.asset(blocker.urn).dashboard)
    cited += (gate.terms.dataset, gate.terms.replacement or "")
    return Explanation(
        " ".join(_summary(status, blocker)),
        list(dict.fromkeys(filter(None, cited))),
        list(_questions(status, blocker)),
        _message(status, blocker) if blocker and blocker.kind == "consumer" else "",
        suggest(evidence, gate.terms.columns),
    )


def _summary(status: Status, blocker: Finding | None) -> Iterator[str]:
    evidence, withdrawal = status.context.evidence, status.gate.invalidation
    if status.state == "invalidated" and withdrawal:
        names = listing(a.by for a in status.gate.approvals if a.seq in withdrawal.approvals)
        yield f"{names} approved the shutdown, and that no longer stands. {withdrawal.message}"
        yield f"This was first seen at {moment(withdrawal.first_seen)}."
    else:
        yield advise(status).reason
    if blocker is None:
        return
    if blocker.message not in (advise(status).reason, withdrawal and withdrawal.message):
        yield blocker.message
    if blocker.kind == "consumer":
        behind = evidence.asset(blocker.urn).production_behind
        further = f", and {count(behind, 'production asset')} behind it" if behind else ""
        yield f"A shutdown now would break it{further}."
    if others := len(status.findings) - 1:
        yield f"It comes first of {others + 1:,} findings, by the production behind each, then use."


def _questions(status: Status, blocker: Finding | None) -> Iterator[str]:
    evidence, terms = status.context.evidence, status.gate.terms
    dataset = evidence.name(terms.dataset)
    if blocker and blocker.kind == "consumer":
        name = evidence.name(blocker.urn)
        if not evidence.whom_to_ask(blocker.urn):
            yield f"Who runs {name}? The catalog names no owner."
        yield f"Is {name} still needed, or can it be retired too?"
    elif blocker and blocker.kind in _QUESTIONS:
        yield _QUESTIONS[blocker.kind].format(name=evidence.name(blocker.urn), dataset=dataset)
    for each in suggest(evidence, terms.columns)[:5]:
        yield f"Does {each.new} mean the same as {each.old}?"
    if not status.gate.is_cancelled:
        yield f"Does anything that the catalog does not ingest read {dataset}?"


_QUESTIONS = {
    "twin": "Is {name} the same table as {dataset}?",
    "vanished": "Did {name} move, or did the catalog only lose its lineage?",
    "writer": "Does anything else depend on {name} running?",
}


def _message(status: Status, blocker: Finding) -> str:
    gate, evidence = status.gate, status.context.evidence
    owners = listing(map(evidence.name, evidence.owners_to_ask(blocker.urn)))
    when = f" by {gate.settings.deadline}" if gate.settings.deadline else ""
    lines = [
        f"Hello{f' {owners}' if owners else ''},",
        "",
        f"We plan to retire {evidence.label(gate.terms.dataset)}{when}, and the catalog shows that "
        f"{evidence.label(blocker.urn)} depends on it.",
    ]
    offered = evidence.facts.replacement
    if gate.terms.replacement and offered and offered.is_usable:
        lines.append(f"Could you move it to {evidence.label(gate.terms.replacement)}?")
        lines += (
            f"- {old} is now {new}." if new else f"- {old} has no counterpart."
            for old, new in sorted(gate.terms.columns.items())[:20]
        )
    else:
        lines.append("Could you tell us what it needs from that table?")
    return "\n".join([*lines, "If it is no longer in use, please tell us."])
