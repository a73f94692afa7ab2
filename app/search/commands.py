"""The commands of searches, and exports of vectors."""

import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from likewise.app.cli.console import counting, fraction_of, print_json, print_table, users_file
from likewise.app.cli.options import (
    AsJson,
    Aspects,
    Crop,
    DataDir,
    Kinds,
    LensName,
    Where,
    filter_with,
    flag,
    opened_library,
    weights_of,
)
from likewise.app.common import places
from likewise.app.common.drafts import replacing
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean, counted
from likewise.app.images.commands import FILE_KINDS, Kind, write_set

if TYPE_CHECKING:
    from likewise.app.search.search import Hit
    from likewise.storage.records.images import Brief, Image

cli = typer.Typer()


@cli.command()
def onnx(
    file: Annotated[Path, typer.Argument(help="NAME.onnx")],
    width: Annotated[int | None, flag("width", "N", "Pad or cut the output.", min=1, max=4096)] = None,
    version: Annotated[
        int | None,
        flag("metric-version", "N", "0: no learning.", min=0, max=10**9, show_default="the one in use"),
    ] = None,
    lens: LensName = "default",
    data: DataDir = None,
) -> None:
    """Export what a lens has learned, as a model from raw vectors to its embedding."""
    from likewise.app.search.schemas import EmbeddingRequest

    if file.suffix != ".onnx":
        raise InvalidRequest("Name a file that ends in .onnx.")
    request = EmbeddingRequest(metric_version=version, width=width)
    with opened_library(data) as library:
        library.lenses.wait_until_searchable()
        number, model = library.search_exports.onnx(clean(lens), request)
    with replacing(file) as output:
        output.write(model)
    print(f"Exported version {number} of {clean(lens)} to {clean(str(file))}.")


K = Annotated[int, typer.Option("--k", "-k", envvar="LIKEWISE_K", min=1, max=1000, help="How many results.")]
OnePerGroup = Annotated[bool, flag("one-per-group", "", "Each group's nearest image only.")]
OnePerSource = Annotated[bool, flag("one-per-source", "", "Each video's or document's nearest image only.")]
_NAMING = ("id", "name", "external_id", "group")


@cli.command()
def search(
    picture: Annotated[Path | None, typer.Argument(help="Any picture; it does not join the library.")] = None,
    text: Annotated[str | None, flag("text", "WORDS", "Instead of a picture.")] = None,
    colour: Annotated[str | None, flag("colour", "HEX", "Instead of a picture, such as aa3311.")] = None,
    crop: Crop = None,
    inside: Annotated[
        bool, flag("inside", "", "Look for the crop, or the subject, inside pictures.")
    ] = False,
    aspects: Aspects = None,
    but: Annotated[str | None, flag("but", "WORDS", "Like the picture, but so: red, at night.")] = None,
    without: Annotated[str | None, flag("without", "WORDS", "What not to show: people.")] = None,
    k: K = 20,
    min_closeness: Annotated[float, flag("min-closeness", "0..1", "Leave out what is less close.")] = 0,
    sort: Annotated[
        Literal["closeness", "newest", "oldest"],
        flag("sort", None, "A date orders all within --min-closeness, or else the nearest k."),
    ] = "closeness",
    one_per_group: OnePerGroup = False,
    one_per_source: OnePerSource = False,
    exact: Annotated[bool, flag("exact", "", "Measure every image of a large library.")] = False,
    export: Annotated[
        Path | None,
        flag("export", "FILE", "Write the results as .html, .csv or .zip. A folder gets a contact sheet."),
    ] = None,
    keep_folders: Annotated[bool, flag("keep-folders", None, "In a zip, keep the files' folders.")] = False,
    where: Where = None,
    kinds: Kinds = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the images most like a picture or a colour, or that fit some words best, or both."""
    from likewise.app.common.schemas import Box
    from likewise.app.images.schemas import ExportedSet, SetQuery
    from likewise.app.search.schemas import PictureSearch, SearchBody, as_hex

    if sum(query is not None for query in (picture, text, colour)) != 1:
        raise typer.BadParameter(
            "Give either a picture or --text or --colour. Words beside a picture go in --but."
        )
    if colour is not None and (but is not None or without is not None):
        raise typer.BadParameter("--colour is a query of its own, without --but or --without.")
    try:
        colour = None if colour is None else as_hex(colour)
    except ValueError as error:
        raise typer.BadParameter(f"For --colour, {error}.") from None
    if but is not None and picture is None:
        raise typer.BadParameter("--but needs a picture. Add its words to --text instead.")
    if (crop or inside) and picture is None:
        raise typer.BadParameter("--crop and --inside need a picture.")
    if not 0 <= min_closeness <= 1:
        raise typer.BadParameter("--min-closeness is a number from 0 to 1, such as 0.6 for 60%.")
    kind = export and _kind_of(export)
    asked: dict[str, Any] = {"lens": clean(lens), "k": k, "one_per_group": one_per_group, "exact": exact}
    asked |= {"text": text, "but": but, "without": without, "colour": colour, "aspects": weights_of(aspects)}
    asked |= {"min_closeness": min_closeness, "filter": filter_with(where, kinds)}
    asked |= {"one_per_source": one_per_source}
    asked |= {"crop": Box.from_text(crop) if crop else None, "inside": inside}
    if is_dated := sort != "closeness":
        asked |= {"sort": "date", "order": "desc" if sort == "newest" else "asc"}
    with users_file(picture, "rb") if picture else nullcontext() as file, opened_library(data) as library:
        asked["picture"] = file
        body = (PictureSearch if file else SearchBody).model_construct(**asked)
        thing = library.search.query_of(body) if inside else None  # A wrong box is told before any long wait.
        if not library.jobs.is_paused():
            library.lenses.wait_until_searchable(clean(lens))
            if inside:
                library.regions.complete()
        ranking = library.search.run(body, query=thing)
        if export and kind:
            ranked = sorted(ranking.items, key=lambda hit: (hit.distance, hit.id))
            chosen = ExportedSet.model_construct(
                ids=[hit.id for hit in ranked],
                closeness=[hit.closeness for hit in ranked],
                boxes={hit.id: Box.of(hit.sighting.box) for hit in ranked if hit.sighting},
                keep_folders=keep_folders,
                query=SetQuery(query_ids=[str(ranking.query)]),
                title=clean(f"Like {picture.stem}") if picture else None,
            )
            return write_set(library, chosen, kind, export, as_json=as_json)
        paths = [library.files.path_of(hit.id) for hit in ranking.items]
        found = list(zip(ranking.items, ranking.aspects_of_hits(), paths, strict=True))
        if inside and ranking.waiting:
            typer.echo(
                f"{counted(ranking.waiting, 'image')} had no regions yet, as networks are paused.", err=True
            )
        elif (work := library.status.read().describing) and work.stage == "paused":
            waiting = f"{work.total - work.done:,} of {work.total:,} images wait for a paused network"
            typer.echo(f"{waiting}, so these results may be rough or incomplete.", err=True)
    if as_json:
        dates = {hit.id: {"date": hit.date} if is_dated else {} for hit in ranking.items}
        print_json([_listed(h) | dates[h.id] | _sighted(h) | {"aspects": a, "path": p} for h, a, p in found])
    else:
        names = list(ranking.mix or ()) if len(ranking.mix or ()) > 1 else []
        rows = [
            (
                hit.id,
                *([hit.date[:10]] if hit.date else []),
                f"{hit.closeness:.0%}",
                *(f"{close.get(n, 0):.0%}" for n in names),
                *([",".join(f"{edge:.2f}" for edge in hit.sighting.box)] if hit.sighting else []),
                (path or hit.image.name) + places.in_words(hit.image.within),
            )
            for hit, close, path in found
        ]
        print_table(("id", *["date"] * is_dated, "close", *names, *["box"] * inside, "file"), rows)
    return None


def _kind_of(target: Path) -> Kind:
    suffix = "html" if os.path.isdir(target) else target.suffix[1:].lower()  # noqa: PTH112 (it never raises)
    if kind := next((kind for kind in FILE_KINDS if kind == suffix), None):
        return kind
    raise typer.BadParameter("--export takes a folder, or a file that ends in .html, .csv or .zip.")


@cli.command()
def neighbours(
    file: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None,
    aspects: Aspects = None,
    k: K = 20,
    one_per_group: OnePerGroup = False,
    one_per_source: OnePerSource = False,
    where: Where = None,
    kinds: Kinds = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Export the nearest images of every image: as CSV, or with --json as one JSON line an image."""
    from likewise.app.common.csv_files import table_pieces
    from likewise.app.search.schemas import SearchBody

    among = filter_with(where, kinds)
    body = SearchBody.model_construct(
        lens=clean(lens),
        k=k,
        one_per_group=one_per_group,
        one_per_source=one_per_source,
        filter=among,
        aspects=weights_of(aspects),
    )
    with opened_library(data) as library, counting("Searching", "images") as progress:
        nearest = library.search_exports.neighbours(body, progress)
        found = ((_naming(image), list(map(_listed, hits))) for image, hits in nearest)
        lines = (f"{json.dumps(image | {'neighbours': hits})}\n".encode() for image, hits in found)
        columns = [*_NAMING, "rank", *(f"neighbour_{name}" for name in _NAMING), "distance", "closeness"]
        if (census := library.images.census()).videos or census.documents:
            columns += [f"{whose}{name}" for whose in ("", "neighbour_") for name in places.COLUMNS]
        rows = (
            _cells(image)
            | _cells(hit, "neighbour_")
            | {"rank": str(rank), "distance": str(hit["distance"]), "closeness": str(hit["closeness"])}
            for image, hits in found
            for rank, hit in enumerate(hits, 1)
        )
        with users_file(file, "wb") if file else nullcontext(sys.stdout.buffer) as output:
            output.writelines(lines if as_json else table_pieces(columns, rows))


@cli.command()
def vectors(
    file: Annotated[Path, typer.Argument(help="NAME.npy; the images' names go to NAME.rows.csv.")],
    raw: Annotated[str | None, flag("raw", "DESCRIPTOR", "Its raw vectors, not a lens's.")] = None,
    where: Where = None,
    kinds: Kinds = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Export every image's vector as a numpy matrix: under a lens, or raw."""
    with opened_library(data) as library, fraction_of("Exporting") as progress:
        summary = library.search_exports.vectors(file, clean(lens), raw, filter_with(where, kinds), progress)
    if as_json:
        return print_json(summary)
    if not summary.euclidean:
        typer.echo("The lens's distance is not Euclidean, so these vectors only approximate it.", err=True)
    size = f"{counted(summary.rows, 'vector')} of {counted(summary.columns, 'number')}"
    return print(f"Exported {size}. {clean(summary.table)} names the rows.")


def _naming(image: "Image | Brief") -> dict[str, Any]:
    from likewise.app.images.sources import source_of

    return {name: getattr(image, name) for name in _NAMING} | {"source": source_of(image)}


def _cells(fields: dict[str, Any], prefix: str = "") -> dict[str, str]:
    named = {name: "" if fields[name] is None else str(fields[name]) for name in _NAMING}
    named |= places.cells(fields["source"]) if fields["source"] else {}
    return {prefix + name: cell for name, cell in named.items()}


def _listed(hit: "Hit") -> dict[str, Any]:
    return _naming(hit.image) | {"distance": hit.distance, "closeness": hit.closeness}


def _sighted(hit: "Hit") -> dict[str, Any]:
    from likewise.app.common.schemas import Box

    return {"box": dict(Box.of(seen.box)), "verified": seen.verified} if (seen := hit.sighting) else {}
