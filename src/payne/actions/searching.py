"""Adding what the gates' repositories show to a read of the catalog."""

from collections.abc import Mapping, Sequence

from payne.catalog.gather import Gathered, Subject


def with_code(subjects: Sequence[Subject], reads: Mapping[str, Gathered]) -> dict[str, Gathered]:
    return dict(reads)
