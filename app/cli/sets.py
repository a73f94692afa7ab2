"""`likewise export` and `likewise tag`, which act on a set of images."""

import json
import re
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from likewise.app.cli.console import counting, print_json
from likewise.app.cli.options import AsJson, DataDir, Where, opened_library
from likewise.app.text import counted
from likewise.app.validation import describe_fault

if TYPE_CHECKING:
    from likewise.app.images.sets.on_disk import SetSummary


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
    from likewise.app.schemas import ImageSet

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

    from likewise.app.schemas import Filter, Tagging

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
    from likewise.app.schemas import Filter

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
