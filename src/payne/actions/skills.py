"""Installing the skill for coding agents."""

from pathlib import Path

from payne.errors import PayneError

_SKILL = Path("safe-dataset-deprecation", "SKILL.md")
_PACKAGE = Path(__file__).parents[1]


def install_skill(folder: Path, *, force: bool) -> Path:
    # A wheel holds it inside the package, and a checkout at its root.
    places = (root / "skills" / _SKILL for root in (_PACKAGE, _PACKAGE.parents[1]))
    content, target = next(filter(Path.exists, places)).read_bytes(), folder / _SKILL
    try:
        if target.exists() and target.read_bytes() != content and not force:
            raise PayneError(
                f"{target} differs from this version's, and may hold your edits.",
                "Add --force to replace it.",
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    except OSError as error:
        raise PayneError(
            f"{target} cannot be written: {error.strerror}. Give a folder that you may write to."
        ) from None
    return target
