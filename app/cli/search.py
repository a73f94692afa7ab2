"""`likewise search`, `neighbours` and `vectors`."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from likewise.app.cli.console import print_json, print_table, users_file
from likewise.app.cli.options import AsJson, DataDir, LensName, opened_library
from likewise.app.text import clean, counted

if TYPE_CHECKING:
    from likewise.app.search.search import Hit


K = Annotated[int, typer.Option("--k", "-k", envvar="LIKEWISE_K", min=1, max=1000, help="How many results.")]
OnePerGroup = Annotated[
    bool,
    typer.Option("--one-per-group", envvar="LIKEWISE_ONE_PER_GROUP", help="Each group's nearest image only."),
]
_NAMING = ("id", "name", "external_id", "group")


def _described(hit: "Hit") -> dict[str, Any]:
    return {name: getattr(hit.image, name) for name in _NAMING} | {
        "distance": hit.distance,
        "closeness": hit.closeness,
    }


def search(
    picture: Annotated[Path | None, typer.Argument(help="Any picture; it does not join the library.")] = None,
    text: Annotated[
        str | None, typer.Option(envvar="LIKEWISE_TEXT", metavar="WORDS", help="Instead of a picture.")
    ] = None,
    k: K = 20,
    one_per_group: OnePerGroup = False,
    exact: Annotated[
        bool, typer.Option("--exact", envvar="LIKEWISE_EXACT", help="Measure every image of a large library.")
    ] = False,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the images most like a picture, or that fit some words best."""
    from likewise.app.ingest.uploads import Upload
    from likewise.app.search.search import SearchRequest

    if (picture is None) == (text is None):
        raise typer.BadParameter("Give either a picture or --text.")
    with users_file(picture, "rb") if picture else nullcontext() as file, opened_library(data) as library:
        if file:
            query = library.queries.of_upload(Upload("", file), clean(lens))
        else:
            query = library.queries.of_text(text or "", clean(lens))
        library.jobs.finish("build")
        library.views.catch_up()
        request = SearchRequest(query, clean(lens), k, one_per_group=one_per_group, exact=exact)
        hits = library.search.rank(request).items
        places = [library.files.path_of(hit.id) for hit in hits]
    if as_json:
        print_json([_described(hit) | {"path": place} for hit, place in zip(hits, places, strict=True)])
    else:
        rows = [
            (hit.id, f"{hit.closeness:.0%}", place or hit.image.name)
            for hit, place in zip(hits, places, strict=True)
        ]
        print_table(("id", "close", "file"), rows)


def neighbours(
    file: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None,
    k: K = 20,
    one_per_group: OnePerGroup = False,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Export the nearest images of every image: as CSV, or with --json as one JSON line an image."""
    from likewise.app.cli.console import counting
    from likewise.app.csv_files import table_pieces

    with opened_library(data) as library, counting("Searching", "images") as progress:
        library.lenses.get(clean(lens))
        library.jobs.finish("build")
        library.views.catch_up()
        found = (
            ({name: getattr(image, name) for name in _NAMING}, [_described(hit) for hit in hits])
            for image, hits in library.neighbours.of_all(clean(lens), k, one_per_group, progress)
        )
        lines = (f"{json.dumps(image | {'neighbours': hits})}\n".encode() for image, hits in found)
        columns = [*_NAMING, "rank", *(f"neighbour_{name}" for name in _NAMING), "distance", "closeness"]
        rows = (
            dict(
                zip(
                    columns,
                    ("" if v is None else str(v) for v in (*image.values(), rank, *hit.values())),
                    strict=True,
                )
            )
            for image, hits in found
            for rank, hit in enumerate(hits, 1)
        )
        with users_file(file, "wb") if file else nullcontext(sys.stdout.buffer) as output:
            output.writelines(lines if as_json else table_pieces(columns, rows))


def vectors(
    file: Annotated[Path, typer.Argument(help="NAME.npy; the images' names go to NAME.rows.csv.")],
    raw: Annotated[
        str | None,
        typer.Option(envvar="LIKEWISE_RAW", metavar="DESCRIPTOR", help="Its raw vectors, not a lens's."),
    ] = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Export every image's vector as a numpy matrix: under a lens, or raw."""
    from likewise.app.cli.console import fraction_of

    with opened_library(data) as library, fraction_of("Exporting") as progress:
        if raw:
            summary = library.vector_export.raw(raw, file, progress)
        else:
            library.jobs.finish("build")
            library.views.catch_up()
            summary = library.vector_export.under_lens(clean(lens), file, progress)
    if as_json:
        return print_json(summary)
    if not summary.euclidean:
        typer.echo("The lens's distance is not Euclidean, so these vectors only approximate it.", err=True)
    size = f"{counted(summary.rows, 'vector')} of {counted(summary.columns, 'number')}"
    return print(f"Exported {size}. {clean(summary.table)} names the rows.")
