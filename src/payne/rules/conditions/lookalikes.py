"""Urns whose identity is in doubt: twins, siblings with other names, an emptied dataset."""

from collections.abc import Iterator

from payne.rules.conditions.reads import counted_reads
from payne.rules.context import Context
from payne.rules.findings import Finding
from payne.text import listing


def check(context: Context, condition: str) -> Iterator[Finding]:
    facts, dataset = context.facts, context.terms.dataset
    if facts.exists and context.memory.had_schema and not (facts.has_schema or context.retired):
        # Any write makes an urn exist again, and deleting it took its edges.
        name = context.evidence.name(dataset)
        message = f"{name} has lost its schema, so its urn may be only a stub of a deleted dataset."
        yield Finding(condition, "stub", dataset, "unknown", message, f"Ingest {name} again")
    for twin in context.facts.twins:
        consumers = [
            each.urn
            for each in twin.consumers
            if context.is_active(each) and not context.is_ignored(each)
        ]
        recently_read = any(
            record.last_day >= context.quiet_since and counted_reads(context, record)
            for record in twin.usage
        )
        if consumers or recently_read:
            use = listing(map(context.evidence.label, consumers)) or "someone, by its usage"
            yield Finding(
                condition,
                "twin",
                twin.urn,
                "unknown",
                f"{twin.urn} may be the same table: it {twin.why}. It is read by {use}.",
                _add_alias(context),
                waivable="for_good",
                related=tuple(consumers),
                production=len(consumers),
            )
    for urn in context.facts.doubtful_siblings:
        yield Finding(
            condition,
            "sibling",
            urn,
            "unknown",
            f"{context.evidence.label(urn)} is paired with this dbt node as a sibling, but has "
            "another name. It may be a consumer, since any table with one dbt upstream is paired.",
            _add_alias(context),
        )


def _add_alias(context: Context) -> str:
    return (
        "If it is the same table, add its urn to the aliases with "
        f"`payne gate revise {context.gate} --set aliases=URN`"
    )
