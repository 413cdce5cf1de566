"""The operator's settings: which catalog, which database, who is acting."""

import getpass
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from payne.errors import PayneError

if TYPE_CHECKING:
    from payne.catalog.base import Catalog

Progress = Callable[[str], None]


def open_catalog(given: Sequence[str], progress: Progress = lambda _: None) -> "Catalog":
    from payne.catalog.files import DEFAULT_NAME, FileCatalog

    locations = list(given) or list(filter(None, [os.environ.get("PAYNE_CATALOG")]))
    if not locations or not all(locations):
        raise PayneError(
            "No catalog is set.",
            "Give --catalog, or set PAYNE_CATALOG, to a DataHub metadata file or a folder of them.",
        )
    if any("://" in location for location in locations):
        raise PayneError(
            "Payne reads metadata files, not a server.",
            "Export the catalog with `datahub ingest` and a file sink, and give that file.",
        )
    paths = [Path(location).expanduser() for location in locations]
    return FileCatalog(paths, os.environ.get("PAYNE_CATALOG_NAME") or DEFAULT_NAME, progress)


def database_url(given: str | None) -> str:
    if url := given or os.environ.get("PAYNE_DATABASE_URL"):
        return url
    import platformdirs

    return f"sqlite:///{platformdirs.user_data_path('payne', appauthor=False) / 'payne.db'}"


def actor(given: str | None) -> str:
    try:
        name = given if given is not None else os.environ.get("PAYNE_ACTOR") or getpass.getuser()
    except (KeyError, OSError):
        name = ""
    if not name.strip() or not name.isprintable() or len(name) > 320:
        raise PayneError(
            "Payne cannot tell who is acting.",
            "Give --as, or set PAYNE_ACTOR, to an id, an urn or an e-mail address on one line.",
        )
    return name.strip()
