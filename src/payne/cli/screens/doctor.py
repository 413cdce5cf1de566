"""The set-up checks, each failure with its fix."""

from rich.console import RenderableType

from payne.actions.doctor import Diagnosis
from payne.cli.screens.parts import rows, stack, text

_STYLES = {"ok": "green", "warning": "yellow", "fail": "bold red"}


def diagnosis_screen(diagnosis: Diagnosis) -> RenderableType:
    table = rows(
        (
            text(check.result, _STYLES[check.result]),
            check.id,
            stack(check.message, f"Fix: {check.fix}" if check.fix else None),
        )
        for check in diagnosis.checks
    )
    return stack(table, "", "Payne is ready." if diagnosis.ok else "Payne is not ready.")
