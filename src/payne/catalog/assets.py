"""Naming and ranking the urns that a gate's evidence cites."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from payne.catalog import aspects as a
from payne.catalog import describe, edges
from payne.catalog.activity import ActivityLog
from payne.catalog.graph import Graph, Group
from payne.catalog.outlook import outlooks
from payne.rules.evidence import Asset, Facts
from payne.rules.publication import OWN_TAGS
from payne.rules.urns import name_of, platform_of
from payne.sql.mentions import mentions


def names_any(graph: Graph, urn: str, tables: Iterable[str]) -> bool:
    """Whether the entity's own definition mentions one of these datasets."""
    text = describe.definition(graph[urn])
    return bool(text) and any(mentions(text, name_of(table)) for table in tables)


def label_urns(graph: Graph, members: Group) -> Iterator[tuple[str, str]]:
    for urn in members:
        tags, domains = graph[urn].get(a.GlobalTags), graph[urn].get(a.Domains)
        yield from (
            ("tag", tag)
            for tag in edges.urns_in(tags.tags if tags else ())
            if not tag.startswith(OWN_TAGS)
        )
        yield from (("domain", each) for each in edges.urns_in(domains.domains if domains else ()))
    yield from (("data product", each) for each in graph.sources(members, [edges.PRODUCT]))


def describe_assets(
    graph: Graph, activity: ActivityLog, dataset: str, facts: Facts, others: Iterable[str]
) -> dict[str, Asset]:
    members = frozenset(facts.members)
    replacement = facts.replacement.members if facts.replacement else ()
    live = [each.urn for each in facts.consumers if not each.removed]
    behind = outlooks(graph, live, members)
    cited = {*members, *replacement, *others}
    cited.update(each.urn for each in (*facts.consumers, *facts.writers))
    cited.update(owner.urn for owner in facts.owners)
    cited.update(each.urn for twin in facts.twins for each in twin.consumers)
    cited.update(facts.replacement.lineage_to_dataset if facts.replacement else ())
    cited.update(reader.urn for record in facts.usage for reader, _ in record.readers)
    cited.update(
        urn for each in behind.values() for urn in (each.dashboard, each.nearest_owned) if urn
    )
    assets = {urn: _plain(graph, urn) for urn in cited}
    for urn, outlook in behind.items():
        group = graph.group(urn) - members
        assets[urn] = replace(
            assets[urn],
            owners=tuple(sorted(set().union(*(describe.owners(graph[each]) for each in group)))),
            siblings=tuple(sorted(group - {urn})),
            has_sql=any(describe.has_sql(graph[each]) for each in group),
            stale_edge=names_any(graph, urn, replacement) and not names_any(graph, urn, members),
            production_behind=outlook.production,
            use=sum(map(activity.use, group)),
            dashboard=outlook.dashboard,
            nearest_owned=outlook.nearest_owned,
        )
    owners = {owner for asset in assets.values() for owner in asset.owners}
    graph.load(owners)
    labels = {
        f"{what}: {name_of(urn) if what == 'tag' else describe.name(graph[urn])}"
        for what, urn in label_urns(graph, members)
    }
    assets[dataset] = replace(assets[dataset], labels=tuple(sorted(labels)))
    return {urn: _plain(graph, urn) for urn in owners} | assets


def _plain(graph: Graph, urn: str) -> Asset:
    entity = graph[urn]
    return Asset(
        describe.name(entity),
        describe.kind(entity),
        platform_of(urn),
        describe.description(entity),
        owners=tuple(sorted(describe.owners(entity))),
    )
