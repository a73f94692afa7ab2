"""The commands of backups, checks and moves."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.app.cli.console import counting, print_json
from likewise.app.cli.options import AsJson, DataDir, data_dir, flag, opened_library, settings_for
from likewise.app.common.errors import Conflict, NotFound
from likewise.app.common.settings import DATABASE_FILE
from likewise.app.common.text import counted

if TYPE_CHECKING:
    from likewise.app.maintenance.backup import BackupSummary

cli = typer.Typer()


@cli.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The tar file to create.")],
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Save the library to one file, also while it is being served. Imported folders are not copied."""
    from likewise.app.maintenance.backup import back_up

    with opened_library(_existing(data)) as library, counting("Copying", "files") as progress:
        summary = back_up(library.stores, file, progress)
    _report("Backed up", summary, as_json)


@cli.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file made by `likewise backup`.")],
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Check a backup, and make a library from it in a directory that has none."""
    from likewise.app.maintenance.backup import restore

    _report("Restored", restore(file, settings_for(data)), as_json)


@cli.command()
def check(data: DataDir = None, as_json: AsJson = False) -> None:
    """Verify the database and the originals, and rebuild thumbnails and indexes."""
    with opened_library(_existing(data)) as library, counting("Checking", "images") as progress:
        findings = library.check.run(progress)
    if as_json:
        print_json(findings)
    else:
        checked = f"Checked {counted(findings.images, 'image')}, {findings.offline:,} of them offline."
        indexes = f"{findings.indexes_rebuilt:,} {'index' if findings.indexes_rebuilt == 1 else 'indexes'}"
        rebuilt = f"Rebuilt {indexes} and {counted(findings.thumbnails_rebuilt, 'thumbnail')}."
        if findings.images_described_again:
            rebuilt += f" Described {counted(findings.images_described_again, 'image')} again."
        print(*findings.faults, f"{checked} {rebuilt}", sep="\n")
    if findings.faults:
        raise Conflict(f"Found {counted(len(findings.faults), 'fault')}.")


@cli.command()
def sweep(
    older_than: Annotated[float, flag("older-than", "HOURS", "Spare what is newer.", min=0)] = 24,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Remove stored originals and thumbnails that no image refers to."""
    from likewise.app.maintenance.check import sweep

    with opened_library(_existing(data)) as library:
        removed = sweep(library.stores, older_than)
    print_json({"removed": removed}) if as_json else print(f"Removed {counted(removed, 'unused file')}.")


@cli.command()
def move(data: DataDir = None, as_json: AsJson = False) -> None:
    """Copy the library in --data to LIKEWISE_DATABASE_URL and LIKEWISE_STORAGE_URL, and verify it there."""
    from likewise.app.maintenance.move import move

    with counting("Moving", "items") as progress:
        summary = move(settings_for(data), progress)
    with opened_library(data) as library:
        library.views.sync()
    _report("Moved and verified", summary, as_json)


def _existing(data: Path | None) -> Path:
    """Refuses a directory without a library, since a typing error must not yield an empty backup."""
    if not settings_for(data).database_url and not (data_dir(data) / DATABASE_FILE).exists():
        raise NotFound(f"There is no library in {data_dir(data)}.")
    return data_dir(data)


def _report(verb: str, summary: "BackupSummary", as_json: bool) -> None:
    images, originals = counted(summary.images, "image"), counted(summary.originals, "uploaded original")
    print_json(summary) if as_json else print(f"{verb} {images}, with {originals}.")
    if summary.lost:
        lost = counted(len(summary.lost), "original")
        raise Conflict(f"{lost} had been lost before. `likewise check` says which.")
