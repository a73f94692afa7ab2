"""The commands of collections."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from likewise.app.cli.console import print_json, print_table, users_file
from likewise.app.cli.options import (
    AsJson,
    Crop,
    DataDir,
    Encoding,
    LensName,
    Yes,
    flag,
    group,
    opened_library,
)
from likewise.app.common.places import in_words
from likewise.app.common.text import counted
from likewise.app.common.validation import describe_fault
from likewise.app.feedback.commands import OutputFile, print_tally, write_export
from likewise.app.lenses.commands import adapted

if TYPE_CHECKING:
    from likewise.app.collections.collections import Collections
    from likewise.app.collections.schemas import Collection
    from likewise.app.common.schemas import StrictModel
    from likewise.app.library import Library

cli = typer.Typer()
collection = group(cli, "collection", "Teach sets that fill themselves.")

Request = TypeVar("Request", bound="StrictModel")
Name = Annotated[str, typer.Argument(help="The collection's name, or its id.")]
Right = Annotated[list[int] | None, flag("right", "ID", "An image that belongs; repeatable.")]
Wrong = Annotated[list[int] | None, flag("wrong", "ID", "An image that does not; repeatable.")]


@collection.command("list")
def list_collections(data: DataDir = None, as_json: AsJson = False) -> None:
    """Bring the collections up to date, and show them with their estimates."""
    with opened_library(data) as library:
        _wait_for_members(library)
        found = library.collections.every().items
    print_json([one.model_dump(mode="json") for one in found]) if as_json else _print(found)


@collection.command("create")
def create(
    name: Annotated[str, typer.Argument(help="A name that no collection has.")],
    right: Right = None,
    wrong: Wrong = None,
    tag: Annotated[str | None, flag("tag", "TAG", "Mark the images with this tag right.")] = None,
    text: Annotated[str | None, flag("text", "WORDS", "Ask first about what fits.")] = None,
    thing: Annotated[
        Path | None, flag("thing", "PICTURE", "Gather the pictures that show its subject.")
    ] = None,
    crop: Crop = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Start a collection from images, a tag, words, or a thing to find inside pictures."""
    from likewise.app.collections.schemas import NewCollection
    from likewise.app.common.schemas import Box
    from likewise.app.search.schemas import PictureSearch

    if (crop and not thing) or (thing and text):
        raise typer.BadParameter("--crop needs --thing, and --thing takes no --text.")
    body = _checked(NewCollection, name=name, relevant=right, irrelevant=wrong, tag=tag, text=text, lens=lens)

    def start(collections: "Collections") -> "Collection":
        if thing:
            with users_file(thing, "rb") as file:
                box = Box.from_text(crop) if crop else None
                asked = PictureSearch.model_construct(picture=file, crop=box, inside=True)
                body.query_id = str(collections.search.query_of(asked))
        return collections.create(body)

    _show_after(start, data, as_json)


@collection.command("questions")
def questions(
    name: Name,
    k: Annotated[int, typer.Option("--k", "-k", envvar="LIKEWISE_K", min=1, max=100, help="How many.")] = 20,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the images most worth marking next."""
    with opened_library(data) as library:
        asked = library.collections.questions(library.collections.id_of(name), k).items
        found = [
            one.model_dump(include={"id", "name", "source"}) | {"path": library.files.path_of(one.id)}
            for one in asked
        ]
    if as_json:
        return print_json(found)
    rows = [
        (one.id, (row["path"] or one.name) + in_words(one.source))
        for one, row in zip(asked, found, strict=True)
    ]
    return print_table(("id", "file"), rows)


@collection.command("mark")
def mark(
    name: Name,
    right: Right = None,
    wrong: Wrong = None,
    unmark: Annotated[list[int] | None, flag("unmark", "ID", "Take back its mark; repeatable.")] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Mark images right or wrong, or take marks back."""
    from likewise.app.feedback.schemas import MoreMarks

    if not (right or wrong or unmark):
        raise typer.BadParameter("Give --right, --wrong or --unmark.")
    marks = _checked(MoreMarks, relevant=right, irrelevant=wrong, unmarked=unmark)
    _show_after(lambda collections: collections.mark(collections.id_of(name), marks), data, as_json)


@collection.command("set")
def change(
    name: Name,
    rename: Annotated[str | None, flag("rename", "NAME", "Its new name.")] = None,
    threshold: Annotated[
        float | None, flag("threshold", "FLOAT", "From 0.05, to miss none, to 0.95, for only sure ones.")
    ] = None,
    # Not `--lens`, whose variable would move every collection that is changed.
    move_to: Annotated[str | None, flag("move-to", "LENS", "Its new lens.")] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Change a collection's name, threshold or lens."""
    from likewise.app.collections.schemas import CollectionChange

    body = _checked(CollectionChange, name=rename, threshold=threshold, lens=move_to)
    _show_after(lambda collections: collections.change(collections.id_of(name), body), data, as_json)


@collection.command("export")
def export_marks(name: Name, file: OutputFile = None, data: DataDir = None) -> None:
    """Write a collection's marks as CSV that any library can import."""
    with opened_library(data) as library:
        write_export(file, library.marks_transfer.export(library.collections.id_of(name))[1])


@collection.command("import")
def import_marks(
    name: Name,
    file: Annotated[Path, typer.Argument(help="CSV with the columns relevant, and sha256 or path.")],
    encoding: Encoding = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add a table's marks to a collection."""
    with users_file(file, "rb") as opened, opened_library(data) as library:
        summary = library.marks_transfer.import_table(library.collections.id_of(name), opened, encoding)
        _wait_for_members(library)
    if as_json:
        return print_json(summary)
    for problem in summary.problems:
        typer.echo(problem, err=True)
    return print_tally(summary, "mark")


@collection.command("teach")
def teach(name: Name, data: DataDir = None) -> None:
    """Give a collection's marks to its lens as feedback, and let the lens learn."""
    with opened_library(data) as library:
        taught = library.collections.get(library.collections.id_of(name))
        library.marks_transfer.teach_lens(taught.id)
        lens = adapted(library, taught.lens)
    print(lens.summary)


@collection.command("delete")
def delete(name: Name, yes: Yes = False, data: DataDir = None) -> None:
    """Delete a collection with its marks. Its images stay."""
    with opened_library(data) as library:
        doomed = library.collections.get(library.collections.id_of(name))
        if not yes:
            marks = counted(doomed.relevant + doomed.irrelevant, "mark")
            typer.confirm(f"Delete {doomed.name!r} and its {marks} for good?", abort=True)
        library.collections.delete(doomed.id)
    print(f"Deleted the collection {doomed.name!r}.")


def _checked(request: type[Request], **given: object) -> Request:
    """Makes a request from the flags that were given, under the same rules as a route's."""
    from pydantic import ValidationError

    try:
        return request.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise typer.BadParameter(describe_fault(fault, fault["loc"])) from None


def _wait_for_members(library: "Library") -> None:
    if not library.jobs.is_paused():
        library.jobs.finish("build")
        if any(one.inside for one in library.collections.every().items):
            library.jobs.finish("regions")
    library.jobs.finish("collect")


def _show_after(change: "Callable[[Collections], Collection]", data: Path | None, as_json: bool) -> None:
    with opened_library(data) as library:
        changed = change(library.collections)
        _wait_for_members(library)
        found = library.collections.get(changed.id)
    print_json(found.model_dump(mode="json")) if as_json else _print([found])


def _print(found: list["Collection"]) -> None:
    def share(value: float | None, interval: tuple[float, float] | None) -> str:
        return f"{value:.0%} ({interval[0]:.0%} to {interval[1]:.0%})" if interval else "unknown"

    rows = [
        (
            *(one.id, one.name, one.status, f"{one.count:,}", f"{one.relevant + one.irrelevant:,}"),
            share(one.estimate.precision, one.estimate.precision_interval),
            share(one.estimate.recall, one.estimate.recall_interval),
            one.error or one.estimate.note or "",
        )
        for one in found
    ]
    print_table(("id", "name", "status", "members", "marks", "precision", "recall", ""), rows)
