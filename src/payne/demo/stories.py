"""The demo's stories, played through the real actions and rules in a scratch folder."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from payne.actions import checking, deciding, defining, viewing
from payne.actions.gatefile import validate
from payne.actions.workspace import Actor, Outcome, Workspace
from payne.catalog.files import FileCatalog
from payne.demo import finance
from payne.demo.proposals import Proposal
from payne.errors import PayneError
from payne.rules.events import Entry
from payne.rules.report import GateReport
from payne.store.gates import Store
from payne.text import did_you_mean, listing


class Scene(NamedTuple):
    title: str
    narration: str
    gate: GateReport


class Stage:
    """A catalog folder, a database and a clock that starts yesterday."""

    def __init__(self, folder: Path) -> None:
        self.now = datetime.now(UTC) - timedelta(days=1, hours=1)
        self._metadata = folder / "metadata"
        self._metadata.mkdir()
        store = Store(f"sqlite:///{folder / 'payne.db'}", lambda: self.now)
        self.workspace = Workspace(store, lambda: FileCatalog([self._metadata]))

    def wait(self, time: timedelta) -> None:
        self.now += time

    def ingest(self, proposals: list[Proposal]) -> None:
        number = len(list(self._metadata.iterdir())) + 1
        (self._metadata / f"{number:02}.json").write_text(json.dumps(proposals), encoding="utf-8")

    def check(self) -> GateReport:
        return checking.check(self.workspace, finance.GATE, Actor(finance.ENGINEER)).gate

    def history(self) -> tuple[Entry, ...]:
        return viewing.history(self.workspace, finance.GATE)


Story = Callable[[Stage], Iterator[Scene]]


@contextmanager
def scratch_stage() -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="payne-demo-") as folder:
        stage = Stage(Path(folder))
        try:
            yield stage
        finally:
            stage.workspace.store.database.close()


def day1(stage: Stage) -> Iterator[Scene]:
    stage.ingest(finance.day1(stage.now))
    written = validate(finance.gate_keys(stage.now), "the demo's gate")
    (created,) = defining.create(stage.workspace, [written], Actor(finance.ENGINEER))
    yield Scene(
        "Day 1: can legacy_revenue_rollup go?",
        "Nobody has queried it for three weeks. Payne reads lineage, schemas, owners and usage.",
        created.gate,
    )

    stage.wait(timedelta(minutes=40))
    stage.ingest(finance.consumer(stage.now, moved=True))
    gate = stage.check()
    yield Scene(
        "Day 1: the consumer moves",
        "Finance Analytics points finance_revenue_close at revenue_v2, and the catalog shows it.",
        gate,
    )

    stage.wait(timedelta(minutes=20))
    for approver in finance.APPROVERS:
        seen = gate.evidence.fingerprint
        gate = _done(deciding.approve(stage.workspace, finance.GATE, Actor(approver), seen))
    yield Scene("Day 1: people approve", "Both leads approve the evidence that they saw.", gate)


def dependency_drift(stage: Stage) -> Iterator[Scene]:
    yield from day1(stage)
    yield _day2(
        stage,
        finance.day2_consumer,
        "Day 2: a new consumer appears",
        "Overnight, another team builds revenue_forecast_export on the old table. "
        'A ticket would still say "approved".',
    )


def owner_change(stage: Stage) -> Iterator[Scene]:
    yield from day1(stage)
    yield _day2(
        stage,
        finance.new_owner,
        "Day 2: the table changes hands",
        "An ingestion run gives legacy_revenue_rollup to a team that never agreed to the shutdown.",
    )


STORIES: dict[str, Story] = {"dependency-drift": dependency_drift, "owner-change": owner_change}


def story(case: str) -> Story:
    if case not in STORIES:
        raise PayneError(
            f"There is no case {case}.{did_you_mean(case, STORIES)} The cases are "
            f"{listing(STORIES)}."
        )
    return STORIES[case]


def _day2(
    stage: Stage, change: Callable[[datetime], list[Proposal]], title: str, narration: str
) -> Scene:
    stage.wait(timedelta(days=1))
    stage.ingest([*finance.quiet_day(stage.now), *change(stage.now)])
    return Scene(title, narration, stage.check())


def _done(outcome: Outcome) -> GateReport:
    if outcome.refusal:
        raise outcome.refusal
    return outcome.gate
