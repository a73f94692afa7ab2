"""The commands of uploads and imported folders."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.app.cli.console import counting, print_json
from likewise.app.cli.options import AsJson, DataDir, Exclude, Neural, Objects, flag, group, opened_library
from likewise.app.common.text import counted
from likewise.app.lenses.commands import OFFER

if TYPE_CHECKING:
    from likewise.app.ingest.schemas import ImportSummary

cli = typer.Typer()
deleted = group(cli, "deleted", "List and admit the files that imports pass over.")


@deleted.command("list")
def list_deleted(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show the files of imported folders whose images you deleted or replaced."""
    from likewise.app.common.schemas import Paging

    paths: list[str] = []
    cursor: str | None = ""
    with opened_library(data) as library:
        while cursor is not None:
            page = library.known_files.deleted(Paging(limit=1000, cursor=cursor))
            paths += (file.path for file in page.items)
            cursor = page.next_cursor
    print_json(paths) if as_json else print("\n".join(paths) or "Imports pass over no file.")


@deleted.command("admit")
def admit_deleted(
    paths: Annotated[list[str] | None, typer.Argument(help="As `list` shows them. All if none.")] = None,
    data: DataDir = None,
) -> None:
    """Import such files again. An image that is still in the trash keeps its id, tags and marks."""
    from likewise.app.ingest.schemas import Admitting

    with opened_library(data) as library:
        admitted = library.known_files.admit(Admitting(paths=paths or None))
    for path in admitted.failed:
        typer.echo(f"{path} is gone or cannot be read.", err=True)
    print(f"Added {counted(admitted.added, 'image')}.")
    if admitted.failed:
        raise typer.Exit(1)


@cli.command("import")
def import_folder(
    folder: Annotated[Path, typer.Argument(help="Searched with all its subfolders, and never written to.")],
    with_deleted: Annotated[bool, flag("with-deleted", None, "Bring back images that you deleted.")] = False,
    objects: Objects = False,
    neural: Neural = False,
    data: DataDir = None,
    as_json: AsJson = False,
    exclude: Exclude = None,
) -> None:
    """Index a folder where it lies, or sync with it. Returns when all is searchable."""
    with opened_library(data) as library:
        if neural:
            library.lenses.make_default_neural()
        if objects:
            library.objects.turn_on()
        was_empty = not library.status.read().images
        with counting("Importing", "files") as progress:
            summary = library.folders.import_folder(
                folder, progress, with_deleted=with_deleted, exclude=exclude or ()
            )
        print_json(summary) if as_json else _print_summary(summary)
        if was_empty and summary.added and not as_json and library.status.read().objects == "offered":
            typer.echo(OFFER, err=True)
        library.lenses.require_built()


def _print_summary(summary: "ImportSummary") -> None:
    for refusal in summary.refused:
        typer.echo(f"Refused {refusal.path}: {refusal.reason}", err=True)
    always = {"moved": summary.moved, "missing": summary.missing, "refused": len(summary.refused)}
    if_any = {
        "updated": summary.updated,
        "changed by sidecars": summary.from_sidecars,
        "unchanged": summary.unchanged,
        "already in the library": summary.duplicates,
        "skipped as deleted": summary.deleted_earlier,
    }
    counts = always | {what: count for what, count in if_any.items() if count}
    others = ", ".join([*(f"{count:,} {what}" for what, count in counts.items()), *summary.left_out()])
    print(f"Added {counted(summary.added, 'image')}; {others}.")
    if summary.cut_out:
        print(f"Deleted {counted(summary.cut_out, 'image')} that the edited files no longer have.")
    if summary.waiting_videos:
        print(summary.waiting())
    if summary.repeats:
        print(f"{summary.repeated()} in this folder. Identical files are one image.")
    if summary.deleted_earlier:
        print("`likewise deleted list` shows the skipped files, and `likewise deleted admit` imports them.")
