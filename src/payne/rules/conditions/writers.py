"""No job still writes the dataset."""

from payne.rules.context import Context
from payne.rules.evidence import Dependent
from payne.rules.findings import Finding, Outcome

ID = "no_writers"


def active_writers(context: Context) -> list[Dependent]:
    return [writer for writer in context.facts.writers if context.is_active(writer)]


def check(context: Context) -> Outcome:
    evidence = context.evidence
    dataset = evidence.name(context.terms.dataset)
    return Outcome(
        tuple(
            Finding(
                ID,
                "writer",
                writer.urn,
                "fail",
                f"{evidence.label(writer.urn)} still writes {dataset}.",
                f"Stop {evidence.name(writer.urn)}, and ingest the change",
            )
            for writer in active_writers(context)
        )
    )
