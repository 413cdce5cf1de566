"""DataHub metadata files, as `datahub ingest` writes them to a file sink."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from payne.catalog.files.index import FileReader
from payne.catalog.files.listing import list_files
from payne.catalog.files.records import read_changes
from payne.catalog.files.replay import Replay
from payne.catalog.files.siblings import pair_dbt_siblings
from payne.errors import CatalogError
from payne.text import count

DEFAULT_NAME = "files"
_ATTEMPTS = 3


class FileCatalog:
    def __init__(
        self,
        paths: Sequence[Path],
        name: str = DEFAULT_NAME,
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.paths = paths
        self.name = name
        self._progress = progress

    @contextmanager
    def read(self) -> Iterator[FileReader]:
        for _ in range(_ATTEMPTS):
            listing = list_files(self.paths)
            replay = Replay()
            for file in listing.files:
                self._progress(f"Reading {file.path.name}")
                for change in read_changes(file.path):
                    replay.apply(change)
            # Half of one state and half of the next could show a catalog that never was.
            if list_files(self.paths).files == listing.files:
                break
        else:
            raise CatalogError(
                "The metadata files keep changing while they are read.",
                "Write each under a name that starts with a dot, then rename it into place.",
            )
        pair_dbt_siblings(replay.entities, replay.deleted)
        yield FileReader(replay, count(len(listing.files), "metadata file"), listing.gaps)

    def emit(self, proposals: Sequence[dict[str, Any]]) -> None:
        """Add a file to the last folder, under a name that is read after all the others."""
        folder = self.paths[-1]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            last = max((path.name for path in folder.iterdir()), default="")
            stem, _, number = last.removesuffix(".json").rpartition("~")
            if not number.isdecimal():
                stem, number = last.lstrip(".") or "metadata", "0"
            name = f"{stem}~{int(number) + 1:06}.json"
            (folder / f".{name}").write_text(json.dumps(proposals, indent=1), encoding="utf-8")
            (folder / f".{name}").rename(folder / name)
        except OSError as error:
            raise CatalogError(
                f"Metadata cannot be added to {folder}: {error.strerror}.",
                "Give --catalog a folder that you can write to.",
            ) from None
