"""Which of the SQL's effects are new since the baseline."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from payne.actions.guard.files import Source
from payne.sql.effects import Effect


class Use(NamedTuple):
    """An effect in a file, on one gate's dataset or on none."""

    source: Source
    effect: Effect
    gate: str | None


def new_uses(
    current: Sequence[Use], earlier: Sequence[Use], moved: Mapping[Path, Path]
) -> list[Use]:
    """Each earlier use excuses one present use, so a copy of a reader is a new reader."""
    # A removal that moves may run again, or for the first time, so it is judged again.
    removing = {use.effect.digest for use in current if use.effect.verb not in ("read", "mention")}

    def unchanged(use: Use) -> Hashable:
        return use.source.path, use.effect._replace(line=0)

    def same_statement(use: Use) -> Hashable:
        may_move = use.effect.verb == "read" or use.effect.digest not in removing
        return (use.effect.verb, use.effect.digest) if may_move else None

    def same_reader(use: Use) -> Hashable:
        return use.effect.target if use.effect.verb == "read" and any(use.effect.target) else None

    def same_file(use: Use) -> Hashable:
        return moved.get(use.source.path, use.source.path) if use.effect.verb == "read" else None

    left, spare = list(current), list(earlier)
    for key in (unchanged, same_statement, same_reader, same_file):
        left, spare = _unpaired(left, spare, key)
    return left


def _unpaired(
    current: list[Use], earlier: list[Use], key: Callable[[Use], Hashable]
) -> tuple[list[Use], list[Use]]:
    spare: dict[Hashable, list[Use]] = {}
    for use in earlier:
        spare.setdefault((use.gate, key(use)), []).append(use)
    left = []
    for use in current:
        if key(use) is not None and (partners := spare.get((use.gate, key(use)))):
            partners.pop()
        else:
            left.append(use)
    return left, [use for uses in spare.values() for use in uses]
