"""The SQL files that the guard looks at, now and at the baseline."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from payne.actions.guard.dbt import PROJECT_FILE, Projects
from payne.actions.guard.git import Baseline
from payne.actions.textfiles import MAX_BYTES, read_bytes
from payne.errors import PayneError
from payne.sql.masking import Model

_SQL_FILE = re.compile(r".*\.(sql|ddl|hql|psql|pgsql|tsql|bq|sqlx|sql\.(j2|jinja2?))", re.I | re.S)
_NOT_SOURCE = {".git", "node_modules"}
_DBT_OUTPUT = {"target", "dbt_packages"}


class Source(NamedTuple):
    path: Path
    text: str
    model: Model | None

    @property
    def shown(self) -> str:
        here = Path.cwd().resolve()
        return (
            self.path.relative_to(here) if self.path.is_relative_to(here) else self.path
        ).as_posix()


class Sources(NamedTuple):
    current: list[Source]
    baseline: Baseline | None = None
    # The earlier text of each file that has changed or gone, anywhere in the repository.
    earlier: Sequence[Source] = ()
    deleted_models: Sequence[Source] = ()


def collect(paths: Sequence[Path], since: str | None, tracked_only: bool) -> Sources:
    roots = [Path(os.path.realpath(path)) for path in paths]
    if tracked_only and since is None:
        raise PayneError("--tracked needs --since. Add --since HEAD, or leave it out.")
    baseline = Baseline(roots[0], since) if since is not None else None
    files: dict[Path, None] = {}
    for given, root in zip(paths, roots, strict=True):
        if not root.exists() and not (baseline and baseline.held(root)):
            raise PayneError(f"{given} does not exist. Check the path.")
        found = _walk(root, set()) if root.is_dir() else [root] if root.exists() else []
        files |= dict.fromkeys(found)
    if baseline and tracked_only:
        files = {path: None for path in files if path in baseline.tracked}
    projects = Projects(baseline)
    current = [_source(path, read_bytes(path, MAX_BYTES), projects) for path in files]
    if baseline is None:
        return Sources(current)
    changed = sorted(p for p in baseline.changed if p in files or _SQL_FILE.fullmatch(p.name))
    earlier = [_source(p, data, projects) for p, data in baseline.contents(changed).items()]
    deleted = [
        each
        for each in earlier
        if any(map(each.path.is_relative_to, roots)) and projects.lost_model(each.path, each.text)
    ]
    # What still stands outside the given paths has not moved into them.
    earlier = [each for each in earlier if each.path in files or not each.path.exists()]
    return Sources(current, baseline, earlier, deleted)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder)
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise PayneError(f"{folder} cannot be read: {error.strerror}. Check the path.") from None
    is_project = folder / PROJECT_FILE in entries
    for entry in entries:
        real = Path(os.path.realpath(entry)) if entry.is_symlink() else entry
        if not real.is_dir():
            if _SQL_FILE.fullmatch(entry.name):
                yield real
        elif not (
            real in seen
            or entry.name in _NOT_SOURCE
            or (is_project and entry.name in _DBT_OUTPUT)
            or (real / "pyvenv.cfg").exists()
        ):
            yield from _walk(real, seen)


def _source(path: Path, data: bytes, projects: Projects) -> Source:
    text = _decoded(data)
    return Source(path, text, projects.model(path, text))


def _decoded(data: bytes) -> str:
    """Never refuses: a stray byte must not keep the rest of a file from being looked at."""
    # UTF-16 has a byte order mark, or a zero in every other byte of ASCII.
    for encoding, mark, zero in (("utf-16-be", b"\xfe\xff", 0), ("utf-16-le", b"\xff\xfe", 1)):
        if data.startswith(mark) or data[zero : zero + 1] == b"\0":
            return data.decode(encoding, "replace").replace("\0", "")
    try:
        return data.decode().replace("\0", "")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace").replace("\0", "")
