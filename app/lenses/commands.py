"""The commands of lenses, their versions and their descriptors."""

import json
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from likewise.app.cli.console import fraction_of, print_json, print_table, users_file
from likewise.app.cli.options import (
    AsJson,
    DataDir,
    Encoding,
    Yes,
    flag,
    group,
    opened_library,
    repeatable,
    weights_of,
)
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.text import clean, counted

if TYPE_CHECKING:
    from likewise.app.lenses.schemas import Descriptor, Lens
    from likewise.app.library import Library

cli = typer.Typer()
lens = group(cli, "lens", "List, change and adapt lenses.")

Name = Annotated[str, typer.Argument(help="The lens.")]


@lens.command("list")
def list_lenses(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show every lens."""
    with opened_library(data) as library:
        (print_json if as_json else print_lenses)(library.lenses.every().items)


@lens.command("set")
def set_lens(
    name: Name,
    descriptors: Annotated[str | None, flag("descriptors", "NAMES", "Separated by commas.")] = None,
    learner: Annotated[str | None, flag("learner", "NAME", "Such as auto, weights, rma or bed.")] = None,
    parameters: Annotated[str | None, flag("parameters", "JSON", "The learner's, as an object.")] = None,
    adapt_after: Annotated[
        int | None, flag("adapt-after", "N", "New pairs; 0: only on request.", min=0, max=10**9)
    ] = None,
    aspects: Annotated[
        list[str] | None,
        repeatable(
            "aspect", "NAME[=WEIGHT]", "Where learning starts, such as colour=2, or `usual`", "LENS_ASPECTS"
        ),
    ] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Create a lens or change it. What is left out keeps its value."""
    from likewise.app.lenses.schemas import LensBody

    settings: dict[str, Any] = {}
    if descriptors is not None:
        settings["descriptors"] = [descriptor.strip() for descriptor in descriptors.split(",")]
    if learner is not None:
        settings["learner"] = learner
    if parameters is not None:
        try:
            settings["parameters"] = {**json.loads(parameters)}
        except (ValueError, TypeError):
            raise InvalidRequest('--parameters must be a JSON object, such as {"sigma": 0.1}.') from None
    if adapt_after is not None:
        settings["adapt_after"] = adapt_after or None
    if aspects:
        settings["aspects"] = None if aspects == ["usual"] else weights_of(aspects)
    with opened_library(data) as library:
        name = library.lenses.put(clean(name), LensBody.model_construct(**settings)).name
        library.jobs.finish()
        library.lenses.wait_until_searchable(name)
        library.lenses.require_built(name)
        state = library.lenses.get(name)
    print_json(state) if as_json else print_lenses([state])


@lens.command("adapt")
def adapt_lens(name: Name = "default", data: DataDir = None, as_json: AsJson = False) -> None:
    """Learn from the lens's feedback now."""
    with opened_library(data) as library:
        state = adapted(library, clean(name))
    print_json(state) if as_json else print(f"{state.name} uses version {state.metric_version}. {state.note}")


def adapted(library: "Library", name: str) -> "Lens":
    """Adapts a lens, and returns it when searches use the result."""
    started = library.lenses.adapt(name)
    library.jobs.finish()
    if error := library.jobs.get(started.job_id).error:
        raise Conflict(f"The adaptation failed, and the lens is as it was. {error}")
    return library.lenses.get(name)


@lens.command("delete")
def delete_lens(name: Name, yes: Yes = False, data: DataDir = None) -> None:
    """Delete a lens with all its feedback."""
    with opened_library(data) as library:
        state = library.lenses.get(clean(name))
        if not yes:
            clicks = f" and {counted(state.clicks, 'click record')}" if state.clicks else ""
            judgements = counted(state.judgements + state.things, "judgement")
            typer.confirm(f"Delete {state.name} and its {judgements}{clicks}?", abort=True)
        library.lenses.delete(state.name)


@cli.command()
def models(
    names: Annotated[list[str] | None, typer.Argument(help="Descriptors. Default: all but siglip2.")] = None,
    as_json: AsJson = False,
) -> None:
    """Download the neural descriptors' models if they are missing, verify them, and say where they lie."""
    from likewise.features.descriptors.registry import MODELS

    if unknown := sorted(set(names or ()) - MODELS.keys()):
        raise InvalidRequest(f"There is no model {unknown[0]!r}. Choose from {', '.join(MODELS)}.")
    usual = [name for name in MODELS if name != "siglip2"]  # Its 1.5 GB come only by name.
    folders = {name: str(MODELS[name].checkpoint.folder()) for name in names or usual}
    print_json(folders) if as_json else print_table(("model", "folder"), list(folders.items()))


def print_lenses(lenses: Sequence["Lens"]) -> None:
    headings = ("lens", "status", "learner", "version", "recipe", "judgements", "new pairs", "descriptors")
    cells = attrgetter("name", "status", "learner", "metric_version", "recipe", "judgements", "new_pairs")
    print_table(headings, [(*cells(state), ",".join(state.descriptors)) for state in lenses])
    print()
    for state in lenses:
        print(f"{state.name}: {state.summary}")
        if state.lacking:
            print(f"{state.name} leaves out {counted(state.lacking, 'image')} without a supplied vector.")
        if state.error:
            print(f"The last job of {state.name} failed: {state.error}")


descriptor = group(cli, "descriptor", "Bring your own vectors, or your own ONNX model.")
DescriptorName = Annotated[str, typer.Argument(help="The descriptor.")]


@descriptor.command("list")
def list_descriptors(data: DataDir = None, as_json: AsJson = False) -> None:
    """Show the built-in descriptors, and your own."""
    with opened_library(data) as library:
        (print_json if as_json else _print)(library.descriptors.every().items)


@descriptor.command("load")
def load_vectors(
    name: DescriptorName,
    file: Annotated[Path, typer.Argument(help="NAME.npy, with a row for each image.")],
    rows: Annotated[
        Path | None,
        flag("rows", "FILE", "Names the rows by `id` or `external_id`.", show_default="NAME.rows.csv"),
    ] = None,
    encoding: Encoding = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Store your own vectors as a descriptor, which is created if it is new."""
    from likewise.app.common.vector_files import Matrix
    from likewise.app.lenses.own_descriptors import ids_in_table

    with users_file(file, "rb") as vectors:
        matrix = Matrix.of_npy(vectors)
        with users_file(rows or file.with_suffix(".rows.csv"), "rb") as table:
            ids = ids_in_table(table, encoding)
        with opened_library(data) as library:
            library.descriptors.put_supplied(clean(name), matrix.size)
            with fraction_of("Storing") as progress:
                answer = library.descriptors.put_matrix(name, ids, matrix, progress)
            library.lenses.wait_until_searchable()
    print_json(answer) if as_json else print(f"Stored {counted(answer.stored, 'vector')} as {name}.")


@descriptor.command("add-model")
def add_model(
    name: DescriptorName,
    file: Annotated[Path, typer.Argument(help="From pictures to vectors. The library keeps a copy.")],
    side: Annotated[int, flag("side", "PIXELS", "Of the square that it takes.")] = 224,
    resize: Annotated[
        int | None,
        flag("resize", "PIXELS", "The short side, before the middle is cut.", show_default="squeeze all in"),
    ] = None,
    mean: Annotated[str, flag("mean", "R,G,B", "Taken from values of 0 to 1.")] = "0.485,0.456,0.406",
    std: Annotated[str, flag("std", "R,G,B", "Divides them then.")] = "0.229,0.224,0.225",
    output: Annotated[str | None, flag("model-output", "NAME", "Which, if it has several.")] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make your own ONNX model a descriptor."""
    from likewise.features.descriptors.own import Preprocessing

    try:
        numbers = [[float(part) for part in text.split(",")] for text in (mean, std)]
    except ValueError:
        raise InvalidRequest("--mean and --std are three numbers each, such as 0.5,0.5,0.5.") from None
    preprocessing = Preprocessing(side, resize, numbers[0], numbers[1], output)
    with users_file(file, "rb") as model, opened_library(data) as library:
        added = library.descriptors.put_model(clean(name), model, preprocessing)
    print_json(added) if as_json else _print([added])


@descriptor.command("delete")
def delete_descriptor(name: DescriptorName, yes: Yes = False, data: DataDir = None) -> None:
    """Delete a descriptor of your own, with its vectors and the earlier versions that used it."""
    with opened_library(data) as library:
        found = library.descriptors.get(clean(name))
        if not yes:
            typer.confirm(f"Delete {found.name} and its {counted(found.images or 0, 'vector')}?", abort=True)
        library.descriptors.delete(found.name)


def _print(descriptors: list["Descriptor"]) -> None:
    rows = [(d.name, d.kind, d.size, "" if d.images is None else f"{d.images:,}") for d in descriptors]
    print_table(("descriptor", "kind", "size", "images"), rows)


OFFER = (
    "Recognise objects (88 MB): searches now go by colour, texture and shape. To find pictures by what they "
    "show, add --objects or run `likewise objects on`. `likewise objects off` ends this offer."
)
_STATES = {
    "offered": OFFER,
    "declined": "The default lens does not recognise objects.",
    "on": "The default lens recognises objects.",
    "other_network": "The default lens has another network.",
    "unavailable": "Recognising objects needs ONNX Runtime, which is not installed.",
}
Action = Literal["on", "off", "pause", "resume"]


@cli.command()
def objects(
    action: Annotated[Action | None, typer.Argument(help="Without one, it tells how things stand.")] = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Let the default lens recognise objects (88 MB), undo that, or pause the work in the background."""
    from likewise.app.status.schemas import LibraryChange

    with opened_library(data) as library:
        if action in ("on", "off"):
            library.status.change(LibraryChange(objects=action == "on", paused=None))
            library.lenses.wait_until_searchable("default")
            library.lenses.require_built("default")
        elif action:
            library.status.change(LibraryChange(objects=None, paused=action == "pause"))
        facts = library.status.read()
    if as_json:
        return print_json({"objects": facts.objects, "describing": facts.describing})
    print(_STATES[facts.objects])
    if work := facts.describing:
        remark = "Paused." if work.stage == "paused" else work.error or "A server or an import goes on."
        print(f"{work.done:,} of {counted(work.total, 'image')} described. {remark}")
    return None
