"""`payne serve` and `payne demo` as real processes."""

import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple


class Running(NamedTuple):
    url: str
    link: str
    process: subprocess.Popen


@contextmanager
def running(*arguments, env=None, program=(sys.executable, "-m", "payne"), cwd=None):
    command = [*program, *map(str, arguments), "--port", "0"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, cwd=cwd)
    try:
        url, link = (process.stdout.readline().rpartition(" ")[2].strip() for _ in range(2))
        assert url.startswith("http"), "The server did not start"
        yield Running(url, link, process)
    finally:
        process.terminate()
        process.wait(30)
        process.stdout.close()
