"""Every wait is bounded. How fast things are is for the benchmarks."""

import time

PATIENCE = 90


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)
    return result
