"""The command line, driven as a user would."""

import json
from typing import NamedTuple

from typer.testing import CliRunner

from payne.cli import app
from tests.support.world import Folder

GATE_FILE = """\
name: old
dataset: db.fin.old
replacement: db.fin.v2
owner: finance
approvers: [lead]
"""


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    def __init__(self, path, monkeypatch):
        self.path = path
        self.folder = Folder(path / "metadata")
        self.ingest = self.folder.ingest
        self.setenv = monkeypatch.setenv
        monkeypatch.chdir(path)
        monkeypatch.setenv("PAYNE_CATALOG", str(self.folder.path))
        monkeypatch.setenv("PAYNE_DATABASE_URL", f"sqlite:///{path / 'cli.db'}")
        monkeypatch.setenv("PAYNE_ACTOR", "author")

    def __call__(self, *arguments, stdin=None):
        ran = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert "failed unexpectedly" not in ran.output
        return Ran(ran.exit_code, ran.stdout, ran.stderr)

    def file(self, content, name="gate.yaml"):
        path = self.path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def create(self, text=GATE_FILE):
        ran = self("gate", "create", self.file(text), "--json")
        assert ran.code == 0, ran.err
        return ran.json
