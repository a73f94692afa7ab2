"""The commands of duplicates and originals."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.app.cli.console import counting, print_index, print_json, print_table, users_file
from likewise.app.cli.options import AsJson, DataDir, OnOrOff, group, opened_library
from likewise.app.common.errors import NotFound
from likewise.app.common.places import in_words

if TYPE_CHECKING:
    from likewise.app.common.schemas import Page, Paging, TextCursor
    from likewise.app.copies.schemas import Copies

cli = typer.Typer()
duplicates = group(cli, "duplicates", "List groups of copies, dismiss them and bring them back.")

Members = Annotated[list[int], typer.Argument(min=1, max=2**63 - 1, help="The ids of the group's images.")]


@duplicates.command("list")
def list_duplicates(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show the groups of resized or recompressed copies. In each, the one to keep leads."""
    from likewise.app.common.schemas import Paging

    with opened_library(data) as library, counting("Comparing", "candidates") as progress:
        most = 0
        while pending := library.duplicates.page(Paging(limit=1)).pending:
            most = max(most, pending)
            progress(most - pending, most)
        groups = _all_of(library.duplicates.page)
    _print_groups(groups, as_json, "There are no duplicates.")


@duplicates.command("dismissed")
def list_dismissed(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show the groups that are no longer offered, the latest first."""
    with opened_library(data) as library:
        groups = _all_of(library.duplicates.dismissed)
    _print_groups(groups, as_json, "No group is dismissed.")


@duplicates.command()
def dismiss(ids: Members, data: DataDir = None) -> None:
    """Leave images as they are, so that they are not offered together again."""
    with opened_library(data) as library:
        library.duplicates.dismiss(ids)
    print("Dismissed the group.")


@duplicates.command()
def undismiss(ids: Members, data: DataDir = None) -> None:
    """Bring back a dismissed group."""
    with opened_library(data) as library:
        if not library.duplicates.undismiss(ids):
            raise NotFound(
                "These are no dismissed group. Give all ids of one in `likewise duplicates dismissed`."
            )
    print("Brought the group back.")


def _all_of(listing: "Callable[[Paging[TextCursor]], Page[Copies]]") -> list["Copies"]:
    from likewise.app.common.schemas import Paging, TextCursor

    return listing(Paging[TextCursor].model_construct(limit=10**9)).items


def _print_groups(groups: list["Copies"], as_json: bool, if_none: str) -> None:
    if as_json:
        shown = {"id", "folder", "name", "width", "height", "byte_size"}
        return print_json([[image.model_dump(include=shown) for image in one.images] for one in groups])
    rows = [
        (number, image.id, f"{image.width} × {image.height}", image.folder, image.name)
        for number, one in enumerate(groups, 1)
        for image in one.images
    ]
    return print_table(("group", "id", "pixels", "folder", "name"), rows) if rows else print(if_none)


@cli.command()
def originals(action: OnOrOff = None, data: DataDir = None, as_json: AsJson = False) -> None:
    """Build the index of originals, or delete it."""
    with opened_library(data) as library:
        if action:
            library.originals.set_enabled(action == "on")
            library.originals.complete()
        state = library.originals.state()
    print_index("originals", state, as_json=as_json)


@cli.command()
def original(
    picture: Annotated[Path, typer.Argument(help="A copy, however altered; it does not join the library.")],
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the images that a picture is a copy of."""
    with users_file(picture, "rb") as file, opened_library(data) as library:
        library.originals.complete()
        found = [(match, library.files.path_of(match.id)) for match in library.originals.find(file).items]
    if as_json:
        return print_json([vars(match) | {"path": path} for match, path in found])
    if not found:
        return print("No image of the library is its original.")
    rows = [(m.id, f"{m.confidence:.0%}", (path or m.name) + in_words(m.source)) for m, path in found]
    return print_table(("id", "sure", "file"), rows)
