"""payne demo"""

from typing import Annotated

import typer

from payne.cli import options as o
from payne.cli.session import session

app = o.group("See Payne work on a fictional finance warehouse.")


@app.command()
def run(
    case: Annotated[
        str, typer.Option(help="dependency-drift or owner-change.")
    ] = "dependency-drift",
    as_json: o.Json = False,
) -> None:
    """Play a story in the terminal, in a scratch folder. Your own gates are not touched."""
    with session(as_json) as output:
        from payne.cli.screens.demo import closing_screen, scene_screen
        from payne.demo import stories

        story = stories.story(case)
        with stories.scratch_stage() as stage:
            for scene in story(stage):
                if not as_json:
                    output.print(scene_screen(scene))
            history = stage.history()
        result = {"gate": scene.gate, "history": [entry.document for entry in history]}
        output.show(result, lambda: closing_screen(history))
