"""`likewise import` and `likewise catalogue`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.app.cli.console import print_json, users_file
from likewise.app.cli.options import AsJson, DataDir, Exclude, Neural, opened_library
from likewise.app.errors import Conflict
from likewise.app.text import counted

if TYPE_CHECKING:
    from likewise.app.ingest.folders.sync import ImportSummary
    from likewise.app.services import Services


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
    library: "Services", folder: Path, with_deleted: bool = False, exclude: Sequence[str] = ()
) -> "ImportSummary":
    from likewise.app.cli.console import counting, fraction_of

    with counting("Importing", "files") as progress:
        summary = library.folders.run(folder, progress, with_deleted=with_deleted, exclude=exclude)
    with fraction_of("Indexing") as share:
        library.jobs.finish("build", share)
        library.views.catch_up()
    return summary


Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        envvar="LIKEWISE_ENCODING",
        metavar="NAME",
        help="The file's encoding, such as windows-1251.",
        show_default="UTF-8, UTF-16, UTF-32 or Windows-1252",
    ),
]


def catalogue(
    file: Annotated[Path, typer.Argument(help="A CSV table with a `file` column.")],
    encoding: Encoding = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Give images their external ids, groups and metadata from a table."""
    with users_file(file, "rb") as table, opened_library(data) as library:
        summary = library.catalogue.import_table(table, encoding)
    if as_json:
        return print_json(summary)
    for problem in summary.problems:
        typer.echo(problem, err=True)
    return print(f"Updated {counted(summary.updated, 'image')}; skipped {counted(summary.skipped, 'row')}.")
