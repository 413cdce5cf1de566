"""Timing real processes, and the rows of the table that reports them."""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PAYNE = (sys.executable, "-m", "payne")
SDK_PYTHON = ROOT / ".venv-sdk" / "bin" / "python"
NO_SDK = "needs `make sdk`"


class Row(NamedTuple):
    """`met` is None for a figure that has no target, or whose baseline could not be measured."""

    what: str
    figure: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def rows_of(name):
    """A benchmark gives its rows, or else is a script that prints lines of `what: figure`."""
    module = importlib.import_module(f"benchmarks.{name}")
    if hasattr(module, "rows"):
        return list(module.rows())
    lines = run(sys.executable, "-m", module.__name__).output.splitlines()
    parts = (line.rpartition(": ") for line in lines)
    return [Row(f"`{name}`: {what or 'Input'}", figure) for what, _, figure in parts]


def run(*command, cwd=ROOT, exits=(0,), **settings):
    """A process from start to end, with none of the operator's settings."""
    own = {k: v for k, v in os.environ.items() if not k.startswith(("PAYNE_", "DATAHUB_"))}
    env = own | {"DATAHUB_TELEMETRY_ENABLED": "false", "PAYNE_ACTOR": "author"} | settings
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=err, cwd=cwd, env=env
        )
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        require(process.returncode in exits, f"{command} failed: {err.read()[-2_000:]}")
        peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(seconds, used.ru_utime + used.ru_stime, peak / 1e6, out.read())


def medians(times, *measures):
    """The median run of each. They take turns, so that a busy spell falls on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(times)]
    return [sorted(runs)[times // 2] for runs in zip(*rounds, strict=True)]


def require(holds, complaint):
    """A fast wrong answer is no result."""
    if not holds:
        raise RuntimeError(complaint)


def seconds(value):
    return f"{value:.2f} s" if value < 10 else f"{value:.1f} s"
