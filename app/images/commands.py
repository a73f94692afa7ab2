"""The commands of images, their tags, sets and trash."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from likewise.app.cli.console import counting, print_json, print_table
from likewise.app.cli.options import (
    AsJson,
    DataDir,
    Kinds,
    Where,
    Yes,
    filter_with,
    flag,
    group,
    opened_library,
)
from likewise.app.common.text import clean, counted
from likewise.app.common.validation import describe_fault

if TYPE_CHECKING:
    from likewise.app.images.schemas import ExportedSet, SetSummary, TrashedImage
    from likewise.app.library import Library

cli = typer.Typer()

Kind = Literal["zip", "csv", "html", "copy", "link", "xmp"]
FILE_KINDS: tuple[Kind, ...] = ("zip", "csv", "html")

_LARGEST_ID = 2**63 - 1

Ids = Annotated[
    str | None,
    flag(
        "ids", "1,2,…", "These images. `-` reads ids, or the output of `search --json`, from standard input."
    ),
]
Collection = Annotated[str | None, flag("collection", "NAME", "The members of this one, by name or id.")]
WithPartners = Annotated[
    bool, flag("with-partners", None, "Add each photo's RAW file or clip, and the reverse.")
]
WithSources = Annotated[bool, flag("with-sources", None, "Add all shots or pages of each image's file.")]


@cli.command()
def export(
    kind: Annotated[
        Kind, typer.Argument(help="A zip, a table or a contact sheet; or copies, symbolic links or sidecars.")
    ],
    to: Annotated[
        Path | None, typer.Argument(help="A new file, or a folder. Without one, a table is printed.")
    ] = None,
    ids: Ids = None,
    where: Where = None,
    kinds: Kinds = None,
    collection: Collection = None,
    with_partners: WithPartners = False,
    with_sources: WithSources = False,
    keep_folders: Annotated[bool, flag("keep-folders", None, "Put each file into its folder.")] = False,
    title: Annotated[
        str | None, flag("title", "TEXT", "Heads a sheet, and names a file in a folder.")
    ] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a set of images, or else all, to a file or a folder. Nothing is overwritten."""
    if to is None and kind != "csv":
        raise typer.BadParameter(f"Name the {'file' if kind in FILE_KINDS else 'folder'} to write to.")
    with opened_library(data) as library:
        options = {
            "with_partners": with_partners,
            "with_sources": with_sources,
            "keep_folders": keep_folders,
            "title": title and clean(title),
        }
        chosen = _set_of(library, ids, where, kinds, collection).model_copy(update=options)
        if to is None:
            sys.stdout.buffer.writelines(library.export(chosen).as_table(with_files=True))
        else:
            write_set(library, chosen, kind, to, as_json=as_json)


def write_set(library: "Library", chosen: "ExportedSet", kind: Kind, to: Path, *, as_json: bool) -> None:
    """Exports a set and says how that went. It exits with 1 if any image was left out."""
    from likewise.app.images.sets.on_disk import save

    with counting("Exporting", "images") as progress:
        summary = save(library.export(chosen, progress), kind, to)
    print_json(summary) if as_json else _print_summary(kind, summary, to)
    if summary.left_out:
        raise typer.Exit(1)


@cli.command()
def tag(
    add: Annotated[list[str] | None, flag("add", "TAG", "A tag to add; repeatable.")] = None,
    remove: Annotated[list[str] | None, flag("remove", "TAG", "A tag to remove; repeatable.")] = None,
    ids: Ids = None,
    where: Where = None,
    kinds: Kinds = None,
    collection: Collection = None,
    with_partners: WithPartners = False,
    with_sources: WithSources = False,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add tags to a set of images, or remove some, whatever their case."""
    from pydantic import ValidationError

    from likewise.app.images.schemas import Filter, Tagging

    if not add and not remove:
        raise typer.BadParameter("Give a tag to --add or to --remove.")
    if ids is None and where is None and collection is None and not kinds:
        raise typer.BadParameter("Name the images with --ids, --where or --collection. --where {} is all.")
    try:
        tagging = Tagging(
            filter=Filter(),
            add=add or [],
            remove=remove or [],
            with_partners=with_partners,
            with_sources=with_sources,
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise typer.BadParameter(describe_fault(fault, [f"--{fault['loc'][0]}"])) from None
    with opened_library(data) as library:
        chosen = _set_of(library, ids, where, kinds, collection)
        done = library.images.tag(tagging.model_copy(update={"ids": chosen.ids, "filter": chosen.filter}))
    if as_json:
        return print_json(done)
    for name in done.not_found:
        hint = " For several tags, repeat --remove." if "," in name else ""
        typer.echo(f"No image of the set has the tag {name!r}.{hint}", err=True)
    whole = counted(done.images, "image")
    part = "" if done.changed == done.images else f"{done.changed:,} of "
    return print(f"Changed the tags of {part}{whole}." if done.changed else f"Nothing changed in {whole}.")


def _set_of(
    library: "Library", ids: str | None, where: str | None, kinds: list[str] | None, collection: str | None
) -> "ExportedSet":
    """Turns the flags into a set. Unlike a request's, its ids may be none, or many."""
    from likewise.app.images.schemas import ExportedSet

    # A shell variable that is unset must not stand for the whole library.
    if where is not None and not where.strip():
        raise typer.BadParameter("--where is empty. Write {} for all images.")
    if ids is None:
        collection_id = None if collection is None else library.collections.id_of(collection)
        return ExportedSet(filter=filter_with(where, kinds).model_copy(update={"collection": collection_id}))
    if where is not None or collection is not None or kinds:
        raise typer.BadParameter("Give either --ids, or --where, --kind and --collection.")
    found, closeness = _ids_in(sys.stdin.buffer.read() if ids == "-" else ids.encode(errors="replace"))
    return ExportedSet.model_construct(ids=found, closeness=closeness)


def _ids_in(text: bytes) -> tuple[list[int | str], list[float | None] | None]:
    """Reads whole numbers between commas or spaces, or a JSON list of objects that each have an `id`.

    Also gives the objects' `closeness`, if they have that.
    """
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if text.lstrip().startswith(b"["):
            hits = json.loads(text)
            if all({"date", "distance"} <= set(hit) for hit in hits):  # A rank goes by closeness.
                hits.sort(key=lambda hit: (hit["distance"], hit["id"]))
        else:
            hits = [{"id": int(word)} for word in re.findall(rb"[^\s,]+", text)]
        ids, closeness = [hit["id"] for hit in hits], [hit.get("closeness") for hit in hits]
        if all(type(one) is int and 0 <= one <= _LARGEST_ID for one in ids):
            is_scored = all(type(one) in (int, float) and 0 <= one <= 1 for one in closeness)
            return ids, closeness if is_scored else None
    raise typer.BadParameter("--ids takes ids such as 12,31,7, or the output of `likewise search --json`.")


def _print_summary(kind: Kind, summary: "SetSummary", to: Path) -> None:
    for one in summary.left_out:
        typer.echo(f"Left out {one.path or one.id}: {one.reason}", err=True)
    written = counted(summary.written, "sidecar" if kind == "xmp" else "image")
    done = f"Linked {counted(summary.linked, 'image')}" if kind == "link" else f"Exported {written}"
    if summary.file not in (None, clean(str(to))):
        done += f" to {summary.file}"
    others = {
        "uploaded and so copied": summary.written if kind == "link" else 0,
        "already there": summary.already_there,
        "without tags": summary.untagged,
        "left out": len(summary.left_out),
    }
    print("; ".join([done, *(f"{count:,} {what}" for what, count in others.items() if count)]) + ".")


trash = group(cli, "trash", "List, restore and empty the trash.")

_IDS = typer.Argument(min=1, max=_LARGEST_ID, help="The images' ids.")


@trash.command("list")
def list_trash(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show what can be restored, newest first."""
    with opened_library(data) as library:
        entries = _everything(library)
    if not as_json:
        return _print(entries)
    shown = ["id", "folder", "name", "kind", "images"]
    shown += ("merged_into", "merged_into_path", "trashed_at", "expires_at")
    dumped = (entry.model_dump(mode="json") for entry in entries)
    return print_json([{name: fields[name] for name in shown} for fields in dumped])


@trash.command("add")
def add_to_trash(ids: Annotated[list[int], _IDS], data: DataDir = None) -> None:
    """Delete images so that they can be restored for 30 days. A video or a document goes whole."""
    with opened_library(data) as library:
        gone = library.trash.put(ids)
    for image in gone:
        if image.source_id == image.id:
            print(f"All of {image.name} went, with its {counted((image.within or {})['images'], 'image')}.")
    print(f"Moved {counted(len(gone), 'image')} to the trash.")


@trash.command("restore")
def restore_from_trash(
    ids: Annotated[list[int] | None, _IDS] = None,
    everything: Annotated[bool, flag("all", "", "Restore all that is in the trash.")] = False,
    data: DataDir = None,
) -> None:
    """Bring images back with their ids, tags, fields and marks."""
    if bool(ids) == everything:
        raise typer.BadParameter("Give either some ids or --all.")
    with opened_library(data) as library:
        count = library.trash.restore(ids or None).images
    print(f"Restored {counted(count, 'image')}.")


@trash.command("empty")
def empty_trash(yes: Yes = False, data: DataDir = None) -> None:
    """Delete what is in the trash for good. Files in imported folders stay on disk."""
    with opened_library(data) as library:
        entries = _everything(library)
        images = counted(sum(entry.images for entry in entries), "image")
        if entries and not yes:
            _print(entries)
            typer.confirm(f"Delete {images} for good?", abort=True)
        library.trash.delete([entry.id for entry in entries])
    print(f"Deleted {images}.")


def _everything(library: "Library") -> list["TrashedImage"]:
    from likewise.app.common.schemas import Paging, TextCursor

    return library.trash.page(Paging[TextCursor].model_construct(limit=10**9)).items


def _print(entries: list["TrashedImage"]) -> None:
    def named(entry: "TrashedImage") -> str:
        return f"{entry.name} (whole, {counted(entry.images, 'image')})" if entry.source else entry.name

    rows = [(e.id, f"{e.expires_at:%Y-%m-%d}", e.folder, named(e), e.merged_into_path or "") for e in entries]
    print_table(("id", "kept until", "folder", "name", "merged into"), rows)
