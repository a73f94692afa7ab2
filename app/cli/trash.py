"""`likewise trash`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.app.cli.console import print_json, print_table
from likewise.app.cli.options import AsJson, DataDir, opened_library
from likewise.app.text import counted

if TYPE_CHECKING:
    from likewise.app.services import Services
    from likewise.storage.records.trash import Trashed


trash = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List, restore and empty the trash.")

Ids = Annotated[list[int], typer.Argument(min=1, max=2**63 - 1, help="The images' ids.")]


def _everything(library: "Services") -> Iterator["Trashed"]:
    page = library.trash.page(1000)
    yield from page.items
    while page.next_cursor:
        page = library.trash.page(1000, page.next_cursor)
        yield from page.items


def _print(entries: list["Trashed"]) -> None:
    rows = [(e.id, f"{e.expires_at:%Y-%m-%d}", e.image["folder"], e.image["name"]) for e in entries]
    print_table(("id", "kept until", "folder", "name"), rows)


@trash.command("list")
def list_trash(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show what can be restored, newest first."""
    with opened_library(data) as library:
        entries = list(_everything(library))
    if not as_json:
        return _print(entries)
    return print_json(
        [
            {"id": e.id, "folder": e.image["folder"], "name": e.image["name"], "merged_into": e.merged_into}
            | {"trashed_at": f"{e.trashed_at.isoformat()}Z", "expires_at": f"{e.expires_at.isoformat()}Z"}
            for e in entries
        ]
    )


@trash.command("add")
def add_to_trash(ids: Ids, data: DataDir = None) -> None:
    """Delete images so that they can be restored for 30 days."""
    with opened_library(data) as library:
        library.trash.put(ids)
    print(f"Moved {counted(len(set(ids)), 'image')} to the trash.")


@trash.command("restore")
def restore_from_trash(ids: Ids, data: DataDir = None) -> None:
    """Bring images back with their ids, tags, fields and marks."""
    with opened_library(data) as library:
        library.trash.restore(ids)
    print(f"Restored {counted(len(set(ids)), 'image')}.")


@trash.command("empty")
def empty_trash(
    yes: Annotated[bool, typer.Option("--yes", envvar="LIKEWISE_YES", help="Do not ask.")] = False,
    data: DataDir = None,
) -> None:
    """Delete what is in the trash for good. Files in imported folders stay on disk."""
    with opened_library(data) as library:
        entries = list(_everything(library))
        if entries and not yes:
            _print(entries)
            typer.confirm(f"Delete {counted(len(entries), 'image')} for good?", abort=True)
        library.trash.delete([entry.id for entry in entries])
    print(f"Deleted {counted(len(entries), 'image')}.")
