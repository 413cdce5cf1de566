"""What a person should know after creating, revising or approving, though it stops nothing."""

from collections.abc import Iterator

from payne.rules.decisions import approves_alone
from payne.rules.draft import Draft
from payne.rules.people import identify

NOT_WATCHED = (
    "No worker is watching, and no notification route is set. "
    "Schedule `payne gate check --all`, or a change in the catalog goes unseen."
)


def warnings_for(draft: Draft) -> tuple[str, ...]:
    return (*_about_approvers(draft), NOT_WATCHED)


def _about_approvers(draft: Draft) -> Iterator[str]:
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
