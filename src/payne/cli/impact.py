"""payne impact"""

from enum import StrEnum
from typing import Annotated

import typer

from payne.cli import options as o
from payne.cli.session import session
from payne.errors import PayneError


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


def impact(
    dataset: Annotated[str | None, typer.Argument(help="An urn or a name.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Cover every dataset.")] = False,
    output: Annotated[Format, typer.Option("--format")] = Format.TEXT,
    platform: o.Platform = None,
    env: o.Env = None,
    catalog: o.Catalog = None,
    as_json: o.Json = False,
) -> None:
    """Show what depends on a dataset. Needs no gate.

    Example: payne impact finance.legacy_revenue_rollup --catalog metadata/
    """
    with session(as_json or output is Format.JSON, catalog) as run:
        from payne.actions.impact import impact_of, impact_of_all
        from payne.cli.screens.impact import impact_csv, impact_screen, impacts_screen

        if every == (dataset is not None):
            raise PayneError("Name one dataset, or give --all.")
        if as_json and output is Format.CSV:
            raise PayneError("Give --json or --format csv, not both.")
        if dataset is None:
            found = impact_of_all(run.catalog(), platform, env, run.progress)
        else:
            found = [impact_of(run.catalog(), dataset, platform, env)]
        if output is Format.CSV:
            run.write(impact_csv(found))
        elif every:
            run.show(found, lambda: impacts_screen(found))
        else:
            run.show(found[0], lambda: impact_screen(found[0]))
