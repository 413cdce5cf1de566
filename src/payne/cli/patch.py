"""payne patch"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from payne.cli import options as o
from payne.cli.session import NO, Session, session
from payne.cli.sql import Dialect, RowFiles

if TYPE_CHECKING:
    from payne.actions.patching import PatchOutcome

app = o.group("Move a gate's blocking consumer to the replacement.")

PatchId = Annotated[str, typer.Argument(metavar="ID", help="From `payne patch prepare`.")]


@app.command()
def prepare(
    gate: o.Name,
    consumer: Annotated[
        str | None, typer.Option(help="An urn or a name. Default: the first blocker that has SQL.")
    ] = None,
    sql: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The consumer's SQL. Default: the catalog's."),
    ] = None,
    rows: RowFiles = None,
    dialect: Dialect = None,
    actor: o.As = None,
    catalog: o.Catalog = None,
    database_url: o.DatabaseUrl = None,
    as_json: o.Json = False,
) -> None:
    """Prepare and check the smallest change that moves a consumer. Exits 1 unless it is ready.

    Example: payne patch prepare legacy-revenue --rows examples/
    """
    with session(as_json, catalog, database_url, actor) as run:
        from payne.actions import patch_preparing
        from payne.actions.sql_files import merge_rows

        outcome = patch_preparing.prepare(
            run.workspace,
            gate,
            run.actor,
            consumer=consumer,
            source=sql,
            rows=merge_rows(list(rows)) if rows else None,
            dialect=dialect,
        )
        _finish(run, outcome, full=True)
        raise typer.Exit(0 if outcome.patch.outcome == "ready" else NO)


@app.command()
def show(
    patch: PatchId,
    diff: Annotated[
        bool, typer.Option("--diff", help="Print only the diff, for git apply.")
    ] = False,
    actor: o.As = None,
    catalog: o.Catalog = None,
    database_url: o.DatabaseUrl = None,
    as_json: o.Json = False,
) -> None:
    """Show a patch with its checks and assumptions, without reading the catalog."""
    with session(as_json, catalog, database_url, actor) as run:
        from payne.actions import patching

        outcome = patching.show(run.workspace, patch)
        if diff and not as_json:
            _write_diff(run, outcome)
        else:
            _finish(run, outcome, full=True)


@app.command()
def accept(
    patch: PatchId,
    actor: o.As = None,
    catalog: o.Catalog = None,
    database_url: o.DatabaseUrl = None,
    as_json: o.Json = False,
) -> None:
    """Accept a patch, and take on its assumptions. Refused if a check fails or it is stale."""
    with session(as_json, catalog, database_url, actor) as run:
        from payne.actions import patching

        _finish(run, patching.accept(run.workspace, patch, run.actor))


@app.command()
def reject(
    patch: PatchId,
    reason: o.Reason = "",
    actor: o.As = None,
    catalog: o.Catalog = None,
    database_url: o.DatabaseUrl = None,
    as_json: o.Json = False,
) -> None:
    """Reject a patch that has not been applied."""
    with session(as_json, catalog, database_url, actor) as run:
        from payne.actions import patching

        _finish(run, patching.reject(run.workspace, patch, run.actor, reason))


@app.command()
def apply(
    patch: PatchId,
    actor: o.As = None,
    catalog: o.Catalog = None,
    database_url: o.DatabaseUrl = None,
    as_json: o.Json = False,
) -> None:
    """Apply an accepted patch to the demo's sandbox. Payne changes no other warehouse."""
    with session(as_json, catalog, database_url, actor) as run:
        from payne.actions import patching

        _finish(run, patching.apply(run.workspace, patch, run.actor))


@app.command()
def record(
    patch: PatchId,
    proof: Annotated[str, typer.Option(metavar="TEXT_OR_URL", help="A pull request, say.")],
    actor: o.As = None,
    catalog: o.Catalog = None,
    database_url: o.DatabaseUrl = None,
    as_json: o.Json = False,
) -> None:
    """Record that you applied an accepted patch. The gate moves only when the catalog does."""
    with session(as_json, catalog, database_url, actor) as run:
        from payne.actions import patching

        _finish(run, patching.record(run.workspace, patch, run.actor, proof))


@app.command()
def verify(
    patch: PatchId,
    actor: o.As = None,
    catalog: o.Catalog = None,
    database_url: o.DatabaseUrl = None,
    as_json: o.Json = False,
) -> None:
    """Read the catalog. Exits 0 if the consumer is on the replacement and off the dataset."""
    with session(as_json, catalog, database_url, actor) as run:
        from payne.actions import patching

        _finish(run, patching.verify(run.workspace, patch, run.actor))


def _finish(run: Session, outcome: "PatchOutcome", *, full: bool = False) -> None:
    import msgspec

    from payne.cli.screens.patch import patch_screen

    document = msgspec.to_builtins(outcome.patch) | {"gate_state": outcome.gate.state}
    if outcome.refusal:
        run.fail(outcome.refusal, document)
    run.show(document, lambda: patch_screen(outcome.patch, outcome.gate, full=full))
    run.warn(outcome.warnings)


def _write_diff(run: Session, outcome: "PatchOutcome") -> None:
    import sys

    from payne.cli.screens.sql import diff_screen
    from payne.errors import RefusedError

    patch = outcome.patch
    # A pipe may apply it unseen.
    if patch.outcome != "ready" or patch.stale or patch.state == "rejected":
        raise RefusedError(f"{patch.id} must not be applied.", patch.next_action)
    if sys.stdout.isatty():
        run.print(diff_screen(patch.diff))
    else:
        sys.stdout.buffer.write(patch.diff.encode())
