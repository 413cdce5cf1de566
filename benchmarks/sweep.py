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


def serve(pipe):
    """Gives its URL, then its requests and CPU seconds since it was last asked."""
    with DataHub(latency=LATENCY, quick=True) as hub:
        hub.ingest(m.baseline(), *sweep.records(GATES, now=datetime.now(UTC)))
        gc.disable()
        pipe.send(hub.url)
        before = time.process_time()
        while pipe.recv():
            pipe.send((len(hub.requests), time.process_time() - before))
            hub.requests.clear()
            before = time.process_time()


@contextmanager
def stand_in():
    """In a process of its own, so that it never waits for the client's interpreter lock."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=[theirs], daemon=True)
    process.start()
    theirs.close()

    def work_done():
        ours.send(True)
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


def sdk_loop(hub, folder):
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
        ((ours, requests, cpu),) = medians(3, lambda: check_all(hub, database))
        theirs = sdk_loop(hub, Path(name)) if SDK_PYTHON.exists() else None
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
