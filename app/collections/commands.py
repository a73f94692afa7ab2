"""The commands of collections."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from likewise.app.cli.console import fraction_of, print_json, print_table, users_file
from likewise.app.cli.options import AsJson, DataDir, Encoding, LensName, Yes, group, opened_library
from likewise.app.common.text import clean, counted
from likewise.app.common.validation import describe_fault

if TYPE_CHECKING:
    from likewise.app.collections.schemas import Collection
    from likewise.app.common.schemas import StrictModel
    from likewise.app.library import Library

cli = typer.Typer()


collection = group(cli, "collection", "Teach sets that fill themselves.")

Request = TypeVar("Request", bound="StrictModel")
Name = Annotated[str, typer.Argument(help="The collection's name, or its id.")]


def _ids(flag: str, meaning: str) -> Any:
    return typer.Option(f"--{flag}", envvar=f"LIKEWISE_{flag.upper()}", metavar="ID", help=meaning)


Right = Annotated[list[int] | None, _ids("right", "An image that belongs; repeatable.")]
Wrong = Annotated[list[int] | None, _ids("wrong", "An image that does not; repeatable.")]
Unmark = Annotated[list[int] | None, _ids("unmark", "An image whose mark is taken back; repeatable.")]


@collection.command("list")
def list_collections(data: DataDir = None, as_json: AsJson = False) -> None:
    """Bring the collections up to date, and show them with their estimates."""
    with opened_library(data) as library:
        _sort(library)
        found = library.list_collections().items
    print_json([one.model_dump(mode="json") for one in found]) if as_json else _print(found)


@collection.command("create")
def create(
    name: Annotated[str, typer.Argument(help="A name that no collection has.")],
    right: Right = None,
    wrong: Wrong = None,
    tag: Annotated[
        str | None, typer.Option("--tag", envvar="LIKEWISE_TAG", help="Mark the images with this tag right.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(envvar="LIKEWISE_TEXT", metavar="WORDS", help="Ask first about what fits.")
    ] = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Start a collection from images, a tag or words."""
    from likewise.app.collections.schemas import NewCollection

    body = _checked(NewCollection, name=name, relevant=right, irrelevant=wrong, tag=tag, text=text, lens=lens)
    with opened_library(data) as library:
        _show(library, library.create_collection(body).id, as_json)


@collection.command("questions")
def questions(
    name: Name,
    k: Annotated[int, typer.Option("--k", "-k", envvar="LIKEWISE_K", min=1, max=100, help="How many.")] = 20,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the images most worth marking next."""
    from likewise.app.collections.schemas import QuestionRequest

    with opened_library(data) as library:
        asked = library.ask_questions(library.find_collection(clean(name)), QuestionRequest(k=k)).items
        found = [{"id": one.id, "name": one.name, "path": library.path_of(one.id)} for one in asked]
    if as_json:
        return print_json(found)
    return print_table(("id", "file"), [(one["id"], one["path"] or one["name"]) for one in found])


@collection.command("mark")
def mark(
    name: Name,
    right: Right = None,
    wrong: Wrong = None,
    unmark: Unmark = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Mark images right or wrong, or take marks back."""
    from likewise.app.collections.schemas import MoreMarks

    if not (right or wrong or unmark):
        raise typer.BadParameter("Give --right, --wrong or --unmark.")
    marks = _checked(MoreMarks, relevant=right, irrelevant=wrong, unmarked=unmark)
    with opened_library(data) as library:
        _show(library, library.mark_collection(library.find_collection(clean(name)), marks).id, as_json)


@collection.command("set")
def change(
    name: Name,
    rename: Annotated[
        str | None, typer.Option(envvar="LIKEWISE_RENAME", metavar="NAME", help="Its new name.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            envvar="LIKEWISE_THRESHOLD", help="From 0.05, to miss none, to 0.95, for only sure ones."
        ),
    ] = None,
    # Not `--lens`, whose variable would move every collection that is changed.
    move_to: Annotated[
        str | None, typer.Option(envvar="LIKEWISE_MOVE_TO", metavar="LENS", help="Its new lens.")
    ] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Change a collection's name, threshold or lens."""
    from likewise.app.collections.schemas import CollectionChange

    body = _checked(CollectionChange, name=rename, threshold=threshold, lens=move_to)
    with opened_library(data) as library:
        _show(library, library.change_collection(library.find_collection(clean(name)), body).id, as_json)


@collection.command("export")
def export_marks(
    name: Name,
    file: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None,
    data: DataDir = None,
) -> None:
    """Write a collection's marks as CSV that any library can import."""
    with opened_library(data) as library:
        content = library.export_collection_marks(library.find_collection(clean(name)))[1]
    with users_file(file, "wb") if file else nullcontext(sys.stdout.buffer) as output:
        output.write(content)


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
        summary = library.import_collection_marks(library.find_collection(clean(name)), opened, encoding)
        _sort(library)
    if as_json:
        return print_json(summary)
    for problem in summary.problems:
        typer.echo(problem, err=True)
    others = f"{summary.already_present:,} already present, {summary.skipped:,} skipped"
    return print(f"Imported {counted(summary.imported, 'mark')}; {others}.")


@collection.command("teach")
def teach(name: Name, data: DataDir = None) -> None:
    """Give a collection's marks to its lens as feedback, and let the lens learn."""
    with opened_library(data) as library, fraction_of("Learning") as progress:
        taught = library.read_collection(library.find_collection(clean(name)))
        library.teach_lens(taught.id)
        lens = library.adapt_lens_and_wait(taught.lens, progress)
    print(lens.summary)


@collection.command("delete")
def delete(name: Name, yes: Yes = False, data: DataDir = None) -> None:
    """Delete a collection with its marks. Its images stay."""
    with opened_library(data) as library:
        doomed = library.read_collection(library.find_collection(clean(name)))
        if not yes:
            marks = counted(doomed.relevant + doomed.irrelevant, "mark")
            typer.confirm(f"Delete {doomed.name!r} and its {marks} for good?", abort=True)
        library.delete_collection(doomed.id)
    print(f"Deleted the collection {doomed.name!r}.")


def _checked(request: type[Request], **given: object) -> Request:
    """Makes a request from the flags that were given, under the same rules as a route's."""
    from pydantic import ValidationError

    try:
        return request.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise typer.BadParameter(describe_fault(fault, fault["loc"])) from None


def _sort(library: "Library") -> None:
    with fraction_of("Sorting") as progress:
        library.sort_collections(progress)


def _show(library: "Library", collection_id: int, as_json: bool) -> None:
    _sort(library)
    found = library.read_collection(collection_id)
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
