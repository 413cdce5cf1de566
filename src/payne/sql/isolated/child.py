"""The child process: one JSON line in, one out, until its parent goes away."""

import json
import math
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from payne.sql.isolated.engine import run_pair
from payne.sql.isolated.jinja import render_variants

_JOBS: dict[str, Callable[..., Any]] = {"fixture": run_pair, "render": render_variants}
_MEMORY_BYTES = 2 * 2**30


def _limit_resources() -> None:
    if sys.platform != "win32":
        import resource

        for limit, most in (
            (resource.RLIMIT_DATA, _MEMORY_BYTES),
            (resource.RLIMIT_FSIZE, 0),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError, OSError):
                resource.setrlimit(limit, (most, most))


def _die_after(seconds: int) -> None:
    """In case the parent is itself killed while a job runs. Zero cancels."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def main() -> None:
    _limit_resources()
    # A query could print, and so forge an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    print("{}", file=answers, flush=True)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        _die_after(math.ceil(request["seconds"]) + 5)
        try:
            answer = json.dumps({"value": _JOBS[request["job"]](**request["arguments"])})
        except MemoryError:
            answer = json.dumps({"error": "it ran out of memory"})
        except Exception as error:
            answer = json.dumps({"error": str(error)[:1000] or type(error).__name__})
        _die_after(0)
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    main()
