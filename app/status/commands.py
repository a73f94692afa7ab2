"""The commands of the library as a whole."""

import typer

from likewise.app.cli.console import print_json
from likewise.app.cli.options import AsJson, DataDir, opened_library, settings_for
from likewise.app.common.text import counted
from likewise.app.lenses.commands import print_lenses

cli = typer.Typer()


@cli.command()
def status(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show the library's size and its lenses."""
    with opened_library(data) as library:
        found, lenses = library.status.read(), library.lenses.every().items
    place = settings_for(data).place
    if as_json:
        return print_json({"data": place, "images": found.images, "missing": found.missing, "lenses": lenses})
    print(f"{counted(found.images, 'image')} in {place}; {found.missing:,} missing.\n")
    return print_lenses(lenses)
