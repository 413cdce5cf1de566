"""The landing page and the simulation as static files, which link to each other by name alone."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from payne.errors import PayneError
from payne.web import simulation
from payne.web.links import Links
from payne.web.rendering import ANONYMOUS, templates
from payne.web.simulation.walks import WALKS

_LINKS = Links(exported=True)
_OURS = 'name="generator" content="Payne"'


def export(folder: Path) -> list[str]:
    """Returns the files' names. Other files in the folder are left alone."""
    index = folder / _LINKS.landing()
    try:
        if index.exists() and _OURS not in index.read_text(encoding="utf-8", errors="replace"):
            raise PayneError(f"{index} is another site's. Give an empty or a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        site = dict(_site())
        for name, text in site.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise PayneError(
            f"{folder} cannot be written: {error.strerror}. Give a folder that you may write to."
        ) from None
    return sorted(site)


def _site() -> Iterator[tuple[str, str]]:
    yield _LINKS.landing(), _page("landing", simulation.landing())
    for case, walk in WALKS.items():
        for step in walk.steps:
            yield _LINKS.stage(case, step.slug), _page("stage", simulation.stage(case, step.slug))
    for name in simulation.SAMPLES:
        yield name, simulation.sample(name)
    for name in ("payne.css", "simulation.css", "icon.svg"):
        yield name, files("payne.web").joinpath("static", name).read_text(encoding="utf-8")


def _page(template: str, values: dict[str, Any]) -> str:
    page = templates.get_template(f"simulation/{template}.html")
    return page.render(ANONYMOUS | {"links": _LINKS} | values)
