"""A receipt for a ticket, and the result of verifying one."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType

from payne.actions.verifying import Verification
from payne.cli.screens.gate import approval_rows, gate_facts, waiver_lines
from payne.cli.screens.history import describe
from payne.cli.screens.parts import bullets, stack, text
from payne.cli.screens.patch import patch_status
from payne.rules.patch_report import PatchReport
from payne.text import markdown_text, moment

if TYPE_CHECKING:
    from payne.actions.viewing import Issued


def verification_screen(result: Verification) -> RenderableType:
    if not result.valid:
        return stack(text("The receipt does not verify.", "bold red"), bullets(result.problems))
    return stack(
        text("The receipt verifies.", "bold green"),
        f"Its own evidence gives {result.name} the state {result.state} at {result.issued_at}.",
        "That says nothing about now, and a receipt is not signed: its last event, "
        f"{result.last_event_hash}, should be in `payne gate history {result.name} --json`.",
    )


def receipt_markdown(issued: "Issued") -> str:
    gate = issued.gate
    sections = {
        "Gate": [f"{name}: {value}" for name, value in gate_facts(gate)],
        "Conditions": [f"{each.id}: {each.result}" for each in gate.conditions],
        "Findings": [
            f"{each.id}{' (waived)' if each.waived else ''}: {each.message}"
            for condition in gate.conditions
            for each in condition.findings
        ],
        "What changed": list(gate.invalidation.changes if gate.invalidation else ()),
        "Patches": [line for each in gate.patches for line in _patch_lines(each)],
        "Approvals": [f"{state}: {who}" for state, who in approval_rows(gate)],
        "Waivers": list(waiver_lines(gate)),
        "Coverage": [each.message for each in gate.coverage],
        "Gaps": [each.message for each in gate.gaps],
        "History": [
            f"{moment(stamp.at)}, {stamp.actor}: {describe(event)[0]}"
            for stamp, event, _ in issued.history
        ],
        "Limits": gate.limitations,
    }
    lines = [
        f"# {markdown_text(gate.name)}: {gate.label}",
        "",
        markdown_text(f"Reason: {gate.reason}"),
        "",
        markdown_text(f"Next: {gate.next_action}"),
        *(line for title, items in sections.items() for line in _section(title, items)),
        "",
        f"Issued at {issued.document['issued_at']}. Last event: `{issued.history[-1].hash}`. "
        "Only the JSON form of a receipt can be verified.",
    ]
    return "\n".join(lines) + "\n"


def _patch_lines(patch: PatchReport) -> Iterator[str]:
    checks = ", ".join(f"{each.id} {each.result}" for each in patch.checks)
    yield f"{patch.id} for {patch.name}: {patch_status(patch)}. Checks: {checks}."
    yield from (f"{patch.id} assumes: {each}" for each in patch.assumptions)


def _section(title: str, items: Iterable[str]) -> Iterator[str]:
    if lines := [f"- {markdown_text(item)}" for item in items]:
        yield from ("", f"## {title}", "", *lines)
