"""One gate: the decision first, then what it rests on."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from payne.cli.screens.parts import (
    RESULT_STYLES,
    Cell,
    bullets,
    fields,
    rows,
    section,
    stack,
    state_label,
    text,
)
from payne.cli.screens.patch import patch_status
from payne.rules.report import ConditionReport, FindingReport, GateReport
from payne.rules.state import LABELS
from payne.rules.urns import dataset_key
from payne.text import count, moment

_MOST_FINDINGS = 5


def decision(gate: GateReport) -> RenderableType:
    blocker = gate.blocker
    changes = gate.invalidation.changes if gate.invalidation else ()
    return stack(
        Text.assemble(state_label(gate.state), "  ", text(gate.name, "dim")),
        gate.reason,
        "",
        fields(
            ("Blocker", blocker.message if blocker and blocker.message != gate.reason else None),
            ("Owner", _whom_to_ask(gate, blocker) if blocker else None),
            ("Changed", stack(*changes) if changes else None),
            ("Next", gate.next_action),
        ),
    )


def gate_screen(gate: GateReport, *, full: bool = False) -> RenderableType:
    passing = gate.state in ("open", "awaiting_approval", "retired")
    return stack(
        decision(gate),
        section("Conditions", rows(_condition(each, gate.name, full) for each in gate.conditions)),
        section("Patches", rows((each.id, patch_status(each), each.name) for each in gate.patches)),
        section("Approvals", rows(approval_rows(gate))),
        section("Waivers", bullets(waiver_lines(gate))),
        section("Gaps", bullets(gap.message for gap in gate.gaps)),
        section("Coverage", bullets(each.message for each in gate.coverage) if full else None),
        section("At shutdown", bullets(step.message for step in gate.shutdown_steps)),
        section("Monitoring", stack(_monitoring(gate), rows(_deliveries(gate, full)))),
        section("Gate", fields(*gate_facts(gate))),
        section("Limits", bullets(gate.limitations) if passing or full else None),
    )


def gate_facts(gate: GateReport) -> list[tuple[str, str]]:
    evidence = gate.evidence
    facts = {
        "Dataset": _dataset(gate.dataset),
        "Replacement": gate.replacement and _dataset(gate.replacement),
        "Description": gate.description,
        "Labels": ", ".join(gate.labels),
        "Goal": " ".join(gate.goal.split()),
        "Deadline": gate.deadline and str(gate.deadline),
        "Gate owner": gate.owner,
        "Evidence": f"snapshot {evidence.snapshot}, observed at {moment(evidence.read_at)}, "
        f"valid until {moment(evidence.valid_until)}",
        "Fingerprint": f"{evidence.fingerprint} (revision {gate.revision})",
        "Published": _published(gate),
    }
    return [(name, value) for name, value in facts.items() if value]


def approval_rows(gate: GateReport) -> Iterator[tuple[str, str]]:
    for approval in gate.approvals:
        place = f" for {approval.place}" if approval.place not in (None, approval.by) else ""
        who = f"{approval.by}{place}, {moment(approval.at)} ({approval.identified})"
        if approval.current:
            yield "suspended" if gate.state == "unverified" else "approved", who
        else:
            yield "withdrawn", f"{who}. {approval.withdrawn_because or 'The gate was cancelled.'}"
    for decline in gate.declines:
        yield "declined", f"{decline.by}, {moment(decline.at)}: {decline.reason}"
    for approver in gate.waiting_for:
        yield "needed", approver


def waiver_lines(gate: GateReport) -> Iterator[str]:
    for waiver in gate.waivers:
        end = "for good"
        if waiver.until:
            end = f"{'expired' if waiver.expired else 'until'} {moment(waiver.until)}"
        yield f"{waiver.finding}, by {waiver.by}, {end}: {waiver.reason}"


def _whom_to_ask(gate: GateReport, blocker: FindingReport) -> str:
    if blocker.kind in ("consumer", "writer", "twin", "vanished"):
        return blocker.owner or "none in the catalog"
    return f"{gate.owner} (the gate's owner)"


def _condition(condition: ConditionReport, gate: str, full: bool) -> tuple[Cell, Cell]:
    assets = _merge_siblings(condition.findings)
    shown = assets if full else assets[:_MOST_FINDINGS]
    lines: list[Cell] = list(map(_finding, shown))
    if hidden := len(assets) - len(shown):
        lines.append(f"{count(hidden, 'more finding')}: payne gate show {gate} --full")
    lines += (text(note.message, "dim") for note in condition.notes)
    return text(condition.result, RESULT_STYLES[condition.result]), stack(
        condition.id, bullets(lines)
    )


def _merge_siblings(findings: list[FindingReport]) -> list[list[FindingReport]]:
    assets: dict[tuple[str, str, bool], list[FindingReport]] = {}
    for finding in findings:
        asset = min((finding.urn, *finding.siblings))
        assets.setdefault((finding.kind, asset, finding.waived), []).append(finding)
    return list(assets.values())


def _finding(same_asset: list[FindingReport]) -> Text:
    finding = same_asset[0]
    said = ("Waived: " if finding.waived else "") + finding.message
    if finding.owner and finding.kind in ("consumer", "writer"):
        said += f" Owner: {finding.owner}."
    ids = ", ".join(each.id for each in same_asset)
    return Text.assemble(text(said), " ", text(f"[{ids}]", "dim"), overflow="fold")


def _monitoring(gate: GateReport) -> str:
    watch = gate.monitoring
    said = f"Last verified at {moment(gate.evidence.read_at)}."
    seen = (
        f"last seen at {moment(watch.worker_seen)}" if watch.worker_seen else "none has been seen"
    )
    if watch.next_check is None:
        return f"{said} It is no longer watched."
    if not watch.active:
        return f"{said} No worker is running ({seen}): start `payne worker`."
    return f"{said} Next check at {moment(watch.next_check)}. A worker is running, {seen}."


def _deliveries(gate: GateReport, full: bool) -> Iterator[tuple[str, str]]:
    """The latest, and any that did not go through."""
    deliveries = gate.monitoring.deliveries
    for each in deliveries:
        if full or each.error or each in deliveries[-3:]:
            tries = f", {count(each.attempts, 'attempt')}. {each.error}" if each.error else ""
            yield (
                each.status,
                f"{each.kind.replace('_', ' ')} to {each.route}, {moment(each.at)}{tries}",
            )


def _published(gate: GateReport) -> str:
    if gate.publication is None:
        return ""
    state = gate.publication.state
    said = f'"{LABELS[state]}"' if state else "marks taken off"
    said += ", confirmed by reading it back" if gate.publication.confirmed else ", NOT confirmed"
    return said + (
        f"; out of date: payne gate publish {gate.name}" if state and state != gate.state else ""
    )


def _dataset(urn: str) -> str:
    platform, name, env = dataset_key(urn)
    return f"{name} ({platform}, {env})"
