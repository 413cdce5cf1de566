"""payne doctor"""

import typer

from payne.cli import options as o
from payne.cli.session import NO, session


def doctor(
    catalog: o.Catalog = None, database_url: o.DatabaseUrl = None, as_json: o.Json = False
) -> None:
    """Check the database, the catalog and the token's privileges. Exits 1 on a failure."""
    with session(as_json, catalog, database_url) as run:
        from payne.actions import doctor as action
        from payne.cli.screens.doctor import diagnosis_screen

        diagnosis = action.doctor(lambda: run.workspace, run.catalog)
        run.show(diagnosis, lambda: diagnosis_screen(diagnosis))
        raise typer.Exit(0 if diagnosis.ok else NO)
