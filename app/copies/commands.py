"""The commands of duplicates and originals."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from likewise.app.cli.console import print_json, print_table, users_file
from likewise.app.cli.options import AsJson, DataDir, opened_library

cli = typer.Typer()

Action = Literal["on", "off"]


@cli.command()
def originals(
    action: Annotated[Action | None, typer.Argument(help="Without one, it tells how things stand.")] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Build the index of originals, or delete it."""
    with opened_library(data) as library:
        if action:
            library.originals.set_enabled(action == "on")
            library.originals.complete()
        state = library.originals.state()
    holds = f"holds {state.done:,} of {state.total:,} images" if state.enabled else "is off"
    print_json(state) if as_json else print(f"The index of originals {holds}.")


@cli.command()
def original(
    picture: Annotated[Path, typer.Argument(help="A copy, however altered; it does not join the library.")],
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the images that a picture is a copy of."""
    with users_file(picture, "rb") as file, opened_library(data) as library:
        library.originals.complete()
        found = [(match, library.files.path_of(match.id)) for match in library.originals.find(file).items]
    if as_json:
        return print_json([vars(match) | {"path": path} for match, path in found])
    if not found:
        return print("No image of the library is its original.")
    rows = [(match.id, f"{match.confidence:.0%}", path or match.name) for match, path in found]
    return print_table(("id", "sure", "file"), rows)
