"""The demo's stories, played through the real actions and rules in a scratch folder."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from payne.actions import deciding, defining
from payne.actions.emitting import emit_and_wait
from payne.actions.gatefile import validate
from payne.actions.settings import Progress
from payne.actions.workspace import Actor, Outcome
from payne.catalog.base import Catalog
from payne.demo import finance
from payne.demo.proposals import Proposal
from payne.demo.stage import Stage
from payne.errors import PayneError
from payne.rules.report import GateReport
from payne.text import did_you_mean, listing


class Scene(NamedTuple):
    title: str
    narration: str
    gate: GateReport


Story = Callable[[Stage], Iterator[Scene]]


def day1(stage: Stage) -> Iterator[Scene]:
    stage.ingest(finance.day1(stage.now))
    if stage.has(finance.DAY2_CONSUMER):
        stage.ingest(finance.without_day2_consumer(stage.now))
    keys = finance.gate_keys(stage.now) | {"publish": stage.is_live}
    defining.create(stage.workspace, [validate(keys, "the demo's gate")], Actor(finance.ENGINEER))
    yield Scene(
        "Day 1: can legacy_revenue_rollup go?",
        "Nobody has queried it for three weeks. Payne reads lineage, schemas, owners and usage.",
        stage.check(),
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
    yield Scene(
        "Day 1: people approve", "Both leads approve the evidence that they saw.", stage.check()
    )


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


def add_day2_consumer(catalog: Catalog, progress: Progress) -> None:
    with catalog.read() as reader:
        if not reader.entities([finance.LEGACY])[finance.LEGACY].exists:
            raise PayneError("The scenario is not in this catalog. Run `payne demo seed` first.")
    emit_and_wait(catalog, finance.day2_consumer(datetime.now(UTC)), progress)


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
