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
    from likewise.app.ingest.schemas import ImportSummary

    with opened_library(data) as library:
        found, lenses = library.status.read(), library.lenses.every().items
    place = settings_for(data).place
    if as_json:
        counts = found.model_dump(include={"images", "videos", "documents", "missing", "waiting_videos"})
        return print_json({"data": place, **counts, "lenses": lenses})
    print(f"{counted(found.images, 'image')} in {place}; {found.missing:,} missing.")
    files = {"video": found.videos, "document": found.documents}
    if named := [counted(count, kind) for kind, count in files.items() if count]:
        print(f"Among them are those of {' and '.join(named)}.")
    if found.waiting_videos:
        print(ImportSummary(waiting_videos=found.waiting_videos).waiting())
    print()
    return print_lenses(lenses)
