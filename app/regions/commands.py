"""The command of the index of regions. A search inside pictures is `likewise search --inside`."""

import typer

from likewise.app.cli.console import print_index
from likewise.app.cli.options import AsJson, DataDir, OnOrOff, opened_library

cli = typer.Typer()


@cli.command()
def regions(action: OnOrOff = None, data: DataDir = None, as_json: AsJson = False) -> None:
    """Build the index of regions, which searches inside pictures need, or delete it."""
    with opened_library(data) as library:
        if action:
            library.regions.set_enabled(action == "on")
            library.regions.complete()
        state = library.regions.state()
    print_index("regions", state, as_json=as_json)
