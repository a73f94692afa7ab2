"""`likewise import`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.commands.options import AsJson, DataDir, Exclude, Neural, opened_library
from app.commands.output import print_json
from app.errors import Conflict
from app.text import counted

if TYPE_CHECKING:
    from app.bootstrap import Library
    from app.services.import_summary import ImportSummary


def import_folder(
    folder: Annotated[Path, typer.Argument(help="Searched with all its subfolders, and never written to.")],
    with_deleted: Annotated[
        bool,
        typer.Option(
            "--with-deleted", envvar="LIKEWISE_WITH_DELETED", help="Bring back images that you deleted."
        ),
    ] = False,
    neural: Neural = False,
    data: DataDir = None,
    as_json: AsJson = False,
    exclude: Exclude = None,
) -> None:
    """Index a folder where it lies, or catch up with it. Returns when all is searchable."""
    with opened_library(data) as library:
        if neural:
            library.lenses.make_default_neural()
        summary = import_with_progress(library, folder, with_deleted, exclude or ())
        failures = library.lenses.failed_builds()
    print_json(summary) if as_json else _print_summary(summary)
    for name, error in failures.items():
        raise Conflict(f"The lens {name!r} could not be built. {error}")


def _print_summary(summary: "ImportSummary") -> None:
    for refusal in summary.refused:
        typer.echo(f"Refused {refusal.path}: {refusal.reason}", err=True)
    always = {"moved": summary.moved, "missing": summary.missing, "refused": len(summary.refused)}
    if_any = {
        "updated": summary.updated,
        "unchanged": summary.unchanged,
        "already in the library": summary.duplicates,
        "skipped as deleted": summary.deleted_earlier,
    }
    counts = always | {what: count for what, count in if_any.items() if count}
    others = ", ".join([*(f"{count:,} {what}" for what, count in counts.items()), *summary.left_out()])
    print(f"Added {counted(summary.added, 'image')}; {others}.")


def import_with_progress(
    library: "Library", folder: Path, with_deleted: bool = False, exclude: Sequence[str] = ()
) -> "ImportSummary":
    from app.commands.progress import counting, share_of

    with counting("Importing", "files") as progress:
        summary = library.folders.run(folder, progress, with_deleted=with_deleted, exclude=exclude)
    with share_of("Indexing") as share:
        library.jobs.finish("build", share)
        library.views.catch_up()
    return summary
