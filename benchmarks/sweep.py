"""`payne gate check --all` on 1,000 gates, beside a loop over the SDK's `get_lineage`."""

import gc
import json
import multiprocessing
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

from benchmarks.measure import NO_SDK, PAYNE, SDK_PYTHON, Row, medians, require, run, seconds
from payne.actions.workspace import Workspace
from payne.store.gates import Store
from tests.standin.server import TOKEN, DataHub
from tests.support import metadata as m
from tests.support import sweep
from tests.support.world import live_catalog

GATES = 1_000
LATENCY = 0.020
SPEED_UP = 5


class Rehearsed(DataHub):
    """Its catalog never changes, so it works out each distinct answer once."""

    def __init__(self):
        super().__init__(quick=True)
        self._answers = {}

    def graphql(self, body):
        request = self.encode(body)
        if request not in self._answers:
            self._answers[request] = self.encode(super().graphql(body))
        return self._answers[request]


def serve(pipe):
    """Gives its URL. For each latency sent, gives its requests and CPU seconds since the last."""
    with Rehearsed() as hub:
        hub.ingest(m.baseline(), *sweep.records(GATES, now=datetime.now(UTC)))
        gc.disable()
        pipe.send(hub.url)
        while True:
            before = time.process_time()
            hub.latency = pipe.recv()
            pipe.send((len(hub.requests), time.process_time() - before))
            hub.requests.clear()


@contextmanager
def stand_in():
    """In a process of its own, so that it never waits for the client's interpreter lock."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=[theirs], daemon=True)
    process.start()
    theirs.close()

    def work_done(latency=LATENCY):
        ours.send(latency)
        return ours.recv()

    try:
        yield SimpleNamespace(url=ours.recv(), work_done=work_done)
    finally:
        process.terminate()
        process.join()


def check_all(hub, database):
    hub.work_done()
    flags = ("--catalog", hub.url, "--database-url", database)
    ran = run(*PAYNE, "gate", "check", "--all", *flags, exits=(1,), DATAHUB_GMS_TOKEN=TOKEN)
    require(ran.output.count("Shutdown blocked") == GATES, "Some gates are not blocked.")
    return ran, *hub.work_done()


def sdk_loop(hub, folder, latency=LATENCY):
    hub.work_done(latency)
    urns = folder / "urns.json"
    urns.write_text(json.dumps([sweep.retired(number) for number in range(GATES)]))
    ran = run(SDK_PYTHON, "-m", "benchmarks.sdk_lineage", hub.url, urns, DATAHUB_GMS_TOKEN=TOKEN)
    result = json.loads(ran.output.splitlines()[-1])
    require(result["consumers"] == 3 * GATES, "The SDK did not find every consumer.")
    return result["seconds"], *hub.work_done()


def rows():
    with tempfile.TemporaryDirectory() as name, stand_in() as hub:
        database = f"sqlite:///{name}/payne.db"
        store = Store(database)
        sweep.create_gates(Workspace(store, lambda: live_catalog(hub)), GATES)
        store.database.close()
        # Each side has a rehearsal that is not counted.
        check_all(hub, database)
        ((ours, requests, cpu),) = medians(3, lambda: check_all(hub, database))
        theirs = None
        if SDK_PYTHON.exists():
            sdk_loop(hub, Path(name), latency=0)
            theirs = sdk_loop(hub, Path(name))
    check = Row(
        f"`gate check --all`, {GATES:,} gates, {1_000 * LATENCY:.0f} ms a request",
        seconds(ours.seconds),
        NO_SDK,
        target=f"{SPEED_UP} times faster",
    )
    server = Row("The stand-in's CPU time in that", _work(requests, cpu, ours.seconds))
    if theirs:
        took, requests, cpu = theirs
        check = check._replace(
            baseline=f"{seconds(took)}, the SDK's `get_lineage` in a loop",
            ratio=f"{took / ours.seconds:.1f} times faster",
            met=took >= SPEED_UP * ours.seconds,
        )
        server = server._replace(baseline=_work(requests, cpu, took))
    return [check, server]


def _work(requests, cpu, elapsed):
    return f"{seconds(cpu)} ({cpu / elapsed:.0%}), {requests:,} requests"
