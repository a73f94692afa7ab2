"""The commands of images, their tags, sets and trash."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from likewise.app.cli.console import counting, print_json, print_table
from likewise.app.cli.options import AsJson, DataDir, Where, Yes, group, opened_library
from likewise.app.common.text import counted
from likewise.app.common.validation import describe_fault

if TYPE_CHECKING:
    from likewise.app.images.schemas import TrashedImage
    from likewise.app.images.sets.on_disk import SetSummary
    from likewise.app.library import Library

cli = typer.Typer()


class Kind(StrEnum):
    zip = "zip"
    csv = "csv"
    copy = "copy"
    link = "link"
    xmp = "xmp"


_LARGEST_ID = 2**63 - 1

Ids = Annotated[
    str | None,
    typer.Option(
        "--ids",
        envvar="LIKEWISE_IDS",
        metavar="1,2,…",
        help="These images. `-` reads ids, or the output of `search --json`, from standard input.",
    ),
]
Collection = Annotated[
    int | None,
    typer.Option(envvar="LIKEWISE_COLLECTION", metavar="ID", min=1, max=_LARGEST_ID, help="Its members."),
]


@cli.command()
def export(
    kind: Annotated[
        Kind, typer.Argument(help="A zip or a table; or copies, symbolic links or XMP sidecars.")
    ],
    to: Annotated[
        Path | None, typer.Argument(help="A new file, or a folder. Without one, a table is printed.")
    ] = None,
    ids: Ids = None,
    where: Where = None,
    collection: Collection = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a set of images, or else all, to a file or a folder. Nothing is overwritten."""
    from likewise.app.images.schemas import ImageSet

    if to is None and kind != Kind.csv:
        raise typer.BadParameter(f"Name the {'file' if kind == Kind.zip else 'folder'} to write to.")
    chosen = ImageSet.model_construct(**_set_of(ids, where, collection))
    with opened_library(data) as library:
        if to is None:
            sys.stdout.buffer.writelines(library.download_csv(chosen, with_files=True).pieces)
            return
        with counting("Exporting", "images") as progress:
            summary = library.export_set(chosen, kind.value, to, progress)
    print_json(summary) if as_json else _print_summary(kind, summary)
    if summary.left_out:
        raise typer.Exit(1)


@cli.command()
def tag(
    add: Annotated[
        list[str] | None, typer.Option(envvar="LIKEWISE_ADD", metavar="TAG", help="A tag to add; repeatable.")
    ] = None,
    remove: Annotated[
        list[str] | None,
        typer.Option(envvar="LIKEWISE_REMOVE", metavar="TAG", help="A tag to remove; repeatable."),
    ] = None,
    ids: Ids = None,
    where: Where = None,
    collection: Collection = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add tags to a set of images, or remove some."""
    from pydantic import ValidationError

    from likewise.app.images.schemas import Filter, Tagging

    if not add and not remove:
        raise typer.BadParameter("Give a tag to --add or to --remove.")
    if ids is None and where is None and collection is None:
        raise typer.BadParameter("Name the images with --ids, --where or --collection. --where {} is all.")
    try:
        tagging = Tagging(filter=Filter(), add=add or [], remove=remove or [])
    except ValidationError as error:
        fault = error.errors()[0]
        raise typer.BadParameter(describe_fault(fault, [f"--{fault['loc'][0]}"])) from None
    with opened_library(data) as library:
        count = library.tag_images(tagging.model_copy(update=_set_of(ids, where, collection)))
    print_json({"images": count}) if as_json else print(f"Saved the tags of {counted(count, 'image')}.")


def _set_of(ids: str | None, where: str | None, collection: int | None) -> dict[str, Any]:
    """Turns the flags into the fields of an `ImageSet`. Unlike a request's, its ids may be none, or many."""
    from likewise.app.images.schemas import Filter

    # A shell variable that is unset must not stand for the whole library.
    if where is not None and not where.strip():
        raise typer.BadParameter("--where is empty. Write {} for all images.")
    if ids is None:
        return {"ids": None, "filter": Filter(where=where, collection=collection)}
    if where is not None or collection is not None:
        raise typer.BadParameter("Give either --ids, or --where and --collection.")
    return {
        "ids": _ids_in(sys.stdin.buffer.read() if ids == "-" else ids.encode(errors="replace")),
        "filter": None,
    }


def _ids_in(text: bytes) -> list[int]:
    """Reads whole numbers between commas or spaces, or a JSON list of objects that each have an `id`."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if text.lstrip().startswith(b"["):
            ids = [hit["id"] for hit in json.loads(text)]
        else:
            ids = [int(word) for word in re.findall(rb"[^\s,]+", text)]
        if all(type(one) is int and 0 <= one <= _LARGEST_ID for one in ids):
            return ids
    raise typer.BadParameter("--ids takes ids such as 12,31,7, or the output of `likewise search --json`.")


def _print_summary(kind: Kind, summary: "SetSummary") -> None:
    for one in summary.left_out:
        typer.echo(f"Left out {one.path or one.id}: {one.reason}", err=True)
    written = counted(summary.written, "sidecar" if kind == Kind.xmp else "image")
    done = f"Linked {counted(summary.linked, 'image')}" if kind == Kind.link else f"Exported {written}"
    others = {
        "uploaded and so copied": summary.written if kind == Kind.link else 0,
        "already there": summary.already_there,
        "without tags": summary.untagged,
        "left out": len(summary.left_out),
    }
    print("; ".join([done, *(f"{count:,} {what}" for what, count in others.items() if count)]) + ".")


trash = group(cli, "trash", "List, restore and empty the trash.")

_IDS = typer.Argument(min=1, max=2**63 - 1, help="The images' ids.")


@trash.command("list")
def list_trash(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show what can be restored, newest first."""
    with opened_library(data) as library:
        entries = list(_everything(library))
    if not as_json:
        return _print(entries)
    shown = ("id", "folder", "name", "merged_into", "trashed_at", "expires_at")
    dumped = (entry.model_dump(mode="json") for entry in entries)
    return print_json([{name: fields[name] for name in shown} for fields in dumped])


@trash.command("add")
def add_to_trash(ids: Annotated[list[int], _IDS], data: DataDir = None) -> None:
    """Delete images so that they can be restored for 30 days."""
    with opened_library(data) as library:
        library.trash_images(ids)
    print(f"Moved {counted(len(set(ids)), 'image')} to the trash.")


@trash.command("restore")
def restore_from_trash(
    ids: Annotated[list[int] | None, _IDS] = None,
    everything: Annotated[
        bool, typer.Option("--all", envvar="LIKEWISE_ALL", help="Restore all that is in the trash.")
    ] = False,
    data: DataDir = None,
) -> None:
    """Bring images back with their ids, tags, fields and marks."""
    if bool(ids) == everything:
        raise typer.BadParameter("Give either some ids or --all.")
    with opened_library(data) as library:
        if ids:
            library.restore_images(ids)
        count = len(set(ids)) if ids else library.restore_all_images().restored
    print(f"Restored {counted(count, 'image')}.")


@trash.command("empty")
def empty_trash(yes: Yes = False, data: DataDir = None) -> None:
    """Delete what is in the trash for good. Files in imported folders stay on disk."""
    with opened_library(data) as library:
        entries = list(_everything(library))
        if entries and not yes:
            _print(entries)
            typer.confirm(f"Delete {counted(len(entries), 'image')} for good?", abort=True)
        library.delete_from_trash([entry.id for entry in entries])
    print(f"Deleted {counted(len(entries), 'image')}.")


def _everything(library: "Library") -> Iterator["TrashedImage"]:
    from likewise.app.images.schemas import TrashListing

    cursor = None
    while True:
        page = library.list_trash(TrashListing(limit=1000, cursor=cursor))
        yield from page.items
        if not (cursor := page.next_cursor):
            return


def _print(entries: list["TrashedImage"]) -> None:
    rows = [(entry.id, f"{entry.expires_at:%Y-%m-%d}", entry.folder, entry.name) for entry in entries]
    print_table(("id", "kept until", "folder", "name"), rows)
