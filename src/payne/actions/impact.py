"""What depends on a dataset. Needs no gate and no database."""

from payne.actions.settings import Progress
from payne.catalog import names
from payne.catalog.base import Catalog
from payne.catalog.graph import Graph
from payne.catalog.impact import Impact, impacts


def impact_of(catalog: Catalog, dataset: str, platform: str | None, env: str | None) -> Impact:
    names.is_meant_as_urn(dataset.strip())
    with catalog.read() as reader:
        graph = Graph(reader)
        return next(impacts(graph, [names.resolve(graph, dataset, platform, env)]))


def impact_of_all(
    catalog: Catalog, platform: str | None, env: str | None, progress: Progress = lambda _: None
) -> list[Impact]:
    found: list[Impact] = []
    with catalog.read() as reader:
        datasets = sorted(urn for urn in reader.datasets() if names.fits(urn, platform, env))
        progress(f"Following the lineage of {len(datasets):,} datasets")
        for impact in impacts(Graph(reader), datasets):
            found.append(impact)
            progress(f"Dataset {len(found):,} of {len(datasets):,}")
    return found
