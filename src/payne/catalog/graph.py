"""The part of the catalog that one read has explored, fetched a level at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator

from payne.catalog import aspects as a
from payne.catalog import describe, edges
from payne.catalog.base import Edge, Edges, Entity, Reader
from payne.rules.urns import flow_of

Group = frozenset[str]


class Graph:
    """Shared by all the gates of a read, so that each urn is asked about once.

    `load`, `expand`, `explore` and `load_indirect` fetch. The rest answer from what was fetched.
    """

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._entities: dict[str, Entity] = {}
        self._incoming: dict[str, Edges] = {}
        self._indirect: dict[str, Edges] = {}
        self._vouched: dict[str, set[Edge]] = {}
        self._groups: dict[str, Group] = {}
        self._lineage: dict[Group, frozenset[str]] = {}

    def load(self, urns: Iterable[str]) -> None:
        """Fetch entities, with the flow of each job and the job of each run."""
        pending = {urn for urn in urns if urn not in self._entities}
        while pending:
            self._entities.update(self.reader.entities(sorted(pending)))
            parents = (flow_of(urn) or self.job_of(urn) for urn in pending)
            pending = {urn for urn in parents if urn and urn not in self._entities}

    def expand(self, urns: Iterable[str]) -> None:
        """Fetch entities and their incoming edges, for whole sibling groups."""
        pending = {urn for urn in urns if urn not in self._incoming}
        while pending:
            self._incoming.update(self.reader.incoming(sorted(pending)))
            self.load(pending)
            siblings = (sibling for urn in pending for sibling in self._siblings(urn))
            pending = {urn for urn in siblings if urn not in self._incoming}

    def explore(self, start: Iterable[str], onward: Callable[[str], Iterable[str]]) -> None:
        """Expand everything that `onward` leads to from the live entities that it reaches."""
        seen = set(start)
        frontier = set(seen)
        self.expand(frontier)
        while frontier:
            found = {other for urn in frontier for other in onward(urn)} - seen
            seen |= found
            self.expand(found)
            frontier = {urn for urn in found if not self.is_removed(urn)}

    def load_indirect(self, urns: Iterable[str]) -> None:
        if pending := sorted({urn for urn in urns if urn not in self._indirect}):
            self._indirect.update(self.reader.indirect([self[urn] for urn in pending]))

    def vouch_for(self, urns: Iterable[str]) -> None:
        """Count the edges in these entities' own aspects, even if the index has lost them."""
        for urn in urns:
            for edge in edges.edges_of(self[urn]):
                if edges.via(edge):
                    self._vouched.setdefault(edge.target, set()).add(edge)
        self._lineage.clear()

    def __getitem__(self, urn: str) -> Entity:
        return self._entities[urn]

    def is_removed(self, urn: str) -> bool:
        return describe.is_removed(self[urn])

    def excused_env(self, urn: str) -> str:
        flow = urn if urn.startswith("urn:li:dataFlow:") else flow_of(urn)
        return describe.excused_env(self[urn], self[flow] if flow else None)

    def job_of(self, run: str) -> str | None:
        relationships = self[run].get(a.RunRelationships)
        return relationships.parent_template if relationships else None

    def group(self, urn: str) -> Group:
        """The urn and its siblings, followed both ways."""
        if urn not in self._groups:
            members, pending = {urn}, [urn]
            while pending:
                new = self._siblings(pending.pop()) - members
                members |= new
                pending += new
            self._groups.update(dict.fromkeys(members, frozenset(members)))
        return self._groups[urn]

    def groups(self, urns: Iterable[str]) -> Group:
        return frozenset(member for urn in urns for member in self.group(urn))

    def incoming(self, urn: str) -> Iterator[Edge]:
        yield from self._incoming[urn].edges
        yield from self._vouched.get(urn, ())

    def sources(self, urns: Iterable[str], kinds: Collection[str]) -> set[str]:
        return {edge.source for urn in urns for edge in self.incoming(urn) if edge.kind in kinds}

    def indirect(self, urn: str) -> Collection[Edge]:
        return self._indirect[urn].edges

    def lineage(self, urn: str) -> frozenset[str]:
        """Whatever is one lineage edge downstream of the urn's group, soft-deleted or not."""
        group = self.group(urn)
        if group not in self._lineage:
            readers = {
                edge.source
                for member in group
                for edge in self.incoming(member)
                if edges.via(edge) == "lineage"
            }
            self._lineage[group] = frozenset(readers.union(*map(self.fed_by, group)) - group)
        return self._lineage[group]

    def fed_by(self, urn: str) -> set[str]:
        return {edge.target for edge in edges.edges_of(self[urn]) if edges.feeds(edge)}

    def consumers(self, urn: str) -> list[str]:
        return [other for other in self.lineage(urn) if not self.is_removed(other)]

    def downstream(self, start: Iterable[str]) -> set[str]:
        """All that is reached by taking consumers again and again."""
        reached: set[str] = set()
        pending = list(start)
        while pending:
            new = [urn for urn in self.consumers(pending.pop()) if urn not in reached]
            reached.update(new)
            pending += new
        return reached

    def entity_problem(self, urn: str) -> str:
        """Why the entity, or a parent that gives it its environment, could not be read."""
        job = self.job_of(urn)
        related = (urn, job, flow_of(job or urn))
        return next((self[each].problem for each in related if each and self[each].problem), "")

    def edge_problem(self, urn: str) -> str:
        """Why the urn's readers are not proven whole."""
        return self._incoming[urn].problem or self._indirect.get(urn, Edges()).problem

    def _siblings(self, urn: str) -> set[str]:
        own = self[urn].get(a.Siblings)
        return self.sources([urn], [edges.SIBLING]).union(own.siblings if own else ())
