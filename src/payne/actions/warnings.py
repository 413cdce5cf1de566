"""What a person should know after creating, revising or approving, though it stops nothing."""

from collections.abc import Iterator

from payne.rules.decisions import approves_alone
from payne.rules.draft import Draft
from payne.rules.people import identify
from payne.rules.report import GateReport


def warnings_for(draft: Draft, gate: GateReport) -> tuple[str, ...]:
    return (*about_approvers(draft), *about_watching(gate))


def about_watching(gate: GateReport) -> Iterator[str]:
    if not gate.monitoring.active:
        yield "No worker is watching, so a change in the catalog goes unseen. Run `payne worker`."
    if not gate.monitoring.notifies:
        yield (
            "No running worker has a notification route, "
            "so nobody is told of a change. Set PAYNE_NOTIFY for it."
        )


def about_approvers(draft: Draft) -> Iterator[str]:
    gate, places = draft.gate, draft.evidence.places
    for place in places:
        if not place.known:
            yield f"The catalog does not know the approver {place.approver}. Check the spelling."
        elif not place.signers:
            yield (
                f"The group {place.approver} has no members in the catalog, "
                "so nobody can sign for it."
            )
    author = identify(gate.author, places)
    alone = author.places and approves_alone(gate, author) and len(places[0].signers) == 1
    if alone and not gate.terms.allow_self_approval:
        yield (
            f"{gate.author} set the terms of {gate.name} and is its only approver, so cannot "
            "approve. Add an approver, or set allow_self_approval."
        )
