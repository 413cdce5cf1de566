"""A patch and its checks."""

from rich.console import RenderableType

from payne.cli.screens.parts import bullets, rows, section, stack, text
from payne.sql.model import PatchResult

_RESULT_STYLES = {"pass": "green", "fail": "red", "unknown": "yellow"}
_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_METHODS = {
    "direct": "The names are changed where they stand.",
    "wrapper": "A subquery presents the replacement under the old names.",
    "given": "No check fails.",
}


def diff_screen(diff: str) -> RenderableType:
    lines = (line.rstrip("\r").replace("\ufeff", "") for line in diff.rstrip("\n").split("\n"))
    return stack(*(text(line.expandtabs(), _LINE_STYLES.get(line[:1], "")) for line in lines))


def checks_screen(result: PatchResult) -> RenderableType:
    if result.outcome == "ready":
        heading = text(f"Ready. {_METHODS[result.method]}", "bold green")
    else:
        heading = text(f"{result.outcome.capitalize()}. {result.reason}", "bold red")
    if result.outcome == "refused" and not result.sql:
        return heading
    checks = rows(
        (each.id, text(each.result, _RESULT_STYLES[each.result]), each.detail)
        for each in result.checks
    )
    return stack(
        heading,
        section("Checks", checks),
        section("What the checks cannot prove", bullets(result.assumptions)),
    )
