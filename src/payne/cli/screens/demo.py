"""The demo in a terminal."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.padding import Padding

from payne.cli.screens.gate import decision
from payne.cli.screens.history import history_screen
from payne.cli.screens.parts import bullets, section, stack, text
from payne.cli.screens.patch import patch_details
from payne.demo.stories import Scene
from payne.rules.coverage import LIMITATIONS
from payne.rules.events import Entry


def scene_screen(scene: Scene) -> RenderableType:
    if scene.patch:
        body = Padding(patch_details(scene.patch), (0, 0, 0, 4), expand=False)
    else:
        body = Padding(decision(scene.gate), (1, 0, 0, 4), expand=False)
    return stack(
        "",
        text(scene.title, "bold underline"),
        text(scene.narration, "italic"),
        body,
    )


def closing_screen(history: Sequence[Entry]) -> RenderableType:
    fiction = (
        "The company and its metadata are fictional. The rules and the history are the real ones."
    )
    return stack(
        section("History", history_screen(history)),
        section("Limits", bullets([fiction, *LIMITATIONS])),
        "",
        "Try your own metadata: payne impact DATASET --catalog FILE_OR_FOLDER",
    )
