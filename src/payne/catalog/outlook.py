"""What lies behind each consumer: how much production, which dashboard, whose assets."""

from collections import deque
from collections.abc import Callable, Collection
from typing import NamedTuple

from payne.catalog import describe
from payne.catalog.graph import Graph, Group
from payne.rules.urns import entity_type


class Outlook(NamedTuple):
    production: int
    dashboard: str
    nearest_owned: str


def outlooks(graph: Graph, consumers: Collection[str], members: Group) -> dict[str, Outlook]:
    nodes = sorted(graph.downstream(consumers).union(consumers) - members)
    onward = {urn: sorted(set(graph.consumers(urn)) - members) for urn in nodes}
    backward: dict[str, list[str]] = {urn: [] for urn in nodes}
    for urn, others in onward.items():
        for other in others:
            backward.setdefault(other, []).append(urn)
    production = _production_behind(onward, lambda urn: not graph.excused_env(urn))
    dashboards = _nearest(backward, lambda urn: entity_type(urn) == "dashboard")
    owned = _nearest(backward, lambda urn: bool(describe.owners(graph[urn])))
    return {
        urn: Outlook(production.get(urn, 0), dashboards.get(urn, ""), owned.get(urn, ""))
        for urn in consumers
    }


def _nearest(backward: dict[str, list[str]], wanted: Callable[[str], bool]) -> dict[str, str]:
    """For each urn that is not wanted itself, the nearest wanted one downstream."""
    nearest = {urn: urn for urn in backward if wanted(urn)}
    queue = deque(nearest)
    while queue:
        urn = queue.popleft()
        for upstream in backward[urn]:
            if upstream not in nearest:
                nearest[upstream] = nearest[urn]
                queue.append(upstream)
    return {urn: found for urn, found in nearest.items() if urn != found}


def _production_behind(
    onward: dict[str, list[str]], is_production: Callable[[str], bool]
) -> dict[str, int]:
    """Count with bit sets over the cycle-free graph: a walk per consumer would be quadratic."""
    pairs = [(urn, other) for urn, others in onward.items() for other in others]
    if not pairs:
        return {}
    import networkx

    condensed = networkx.condensation(networkx.DiGraph(pairs))
    reach: dict[int, int] = {}
    counts: dict[str, int] = {}
    next_bit = 0
    for component in reversed(list(networkx.topological_sort(condensed))):
        own = {urn: is_production(urn) for urn in condensed.nodes[component]["members"]}
        size = sum(own.values())
        bits = ((1 << size) - 1) << next_bit
        next_bit += size
        for successor in condensed.successors(component):
            bits |= reach[successor]
        reach[component] = bits
        total = bits.bit_count()
        counts |= {urn: total - counted for urn, counted in own.items()}
    return counts
