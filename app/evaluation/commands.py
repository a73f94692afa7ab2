"""The commands of evaluations."""

import json
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.app.cli.console import counting, fraction_of, print_json, print_table
from likewise.app.cli.options import AsJson, flag
from likewise.app.common.drafts import replacing
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.settings import usable_cores
from likewise.app.common.text import clean

if TYPE_CHECKING:
    from likewise.app.evaluation.dataset import Listing
    from likewise.app.evaluation.results import Figures

cli = typer.Typer()


DEFAULT_LEARNERS = "auto,weights,rma,bed,weights+blend"


@cli.command()
def evaluate(
    source: Annotated[Path, typer.Argument(help="A folder of class folders, or a CSV of files and labels.")],
    learners: Annotated[
        str, flag("learners", "LIST", "Comma-separated; parameters as in rma:sigma=0.1:alpha=0.")
    ] = DEFAULT_LEARNERS,
    descriptors: Annotated[
        str | None, flag("descriptors", "LIST", "Comma-separated.", show_default="those of a new lens")
    ] = None,
    vectors: Annotated[
        Path | None,
        flag("vectors", "FILE", "Your own, as NAME.npy beside NAME.rows.csv; with any --descriptors."),
    ] = None,
    searches: Annotated[int, flag("searches", "N", "Simulated searches.", min=1, max=100_000)] = 100,
    rounds: Annotated[int, flag("rounds", "N", "Adaptations among the searches.", min=1, max=100)] = 4,
    user: Annotated[str, flag("user", "NAME", "careful, hurried, right-only or shopper.")] = "careful",
    wrong_marks: Annotated[float, flag("wrong-marks", "SHARE", "Marks that are flipped.", min=0, max=1)] = 0,
    repeats: Annotated[int, flag("repeats", "N", "Runs on other queries.", min=1, max=100)] = 3,
    seed: Annotated[int, flag("seed", "N", "Decides every random draw.", min=0)] = 0,
    max_images: Annotated[int, flag("max-images", "N", "More are sampled down to this.", min=10)] = 3000,
    label_column: Annotated[
        str | None, flag("label-column", "NAME", "Of a CSV.", show_default="label, or the only other")
    ] = None,
    file_column: Annotated[str, flag("file-column", "NAME", "Of a CSV.")] = "file",
    pictures: Annotated[
        Path | None, flag("pictures", "DIR", "Where a CSV's paths start.", show_default="its folder")
    ] = None,
    encoding: Annotated[
        str | None, flag("encoding", "NAME", "Of a CSV, such as windows-1251.", show_default="detected")
    ] = None,
    output: Annotated[Path, flag("output", "FILE", "The report; its JSON goes beside it.")] = Path(
        "likewise-evaluation.html"
    ),
    as_json: AsJson = False,
) -> None:
    """Compare learners on labelled pictures, by simulated feedback. Opens no library."""
    from likewise.app.analysis.analyser import Analyser
    from likewise.app.evaluation.dataset import collect
    from likewise.app.evaluation.plan import Plan, parse_descriptors, parse_learners
    from likewise.app.evaluation.report import render, writable_paths
    from likewise.app.evaluation.results import cautions, figures_of
    from likewise.app.evaluation.run import run_trials
    from likewise.app.evaluation.supplied import SuppliedVectors

    supplied = SuppliedVectors(vectors.expanduser()) if vectors else None
    contenders = parse_learners(learners)
    names = () if supplied and descriptors is None else parse_descriptors(descriptors)
    plan = Plan(
        contenders,
        (supplied.name, *names) if supplied else names,
        searches,
        rounds,
        wrong_marks,
        repeats,
        seed,
        max_images,
        user,
    )
    report_path, json_path = writable_paths(output.expanduser())
    listing = _listing(source, label_column, file_column, pictures and pictures.expanduser(), encoding)
    with closing(Analyser(usable_cores())) as analyser, counting("Describing", "files") as count:
        collection = collect(listing, plan, analyser, count, supplied)
    with fraction_of("Learning") as progress:
        trials = run_trials(collection, plan, progress)
    figures = figures_of(clean(source.resolve().name), listing.label_column, plan, collection, trials)
    with replacing(report_path) as report, replacing(json_path) as numbers:
        numbers.write(f"{json.dumps(asdict(figures), indent=1)}\n".encode())
        report.write(render(figures, collection, trials).encode())
    print_json(figures) if as_json else _print_summary(figures)
    for line in cautions(figures):
        typer.echo(line, err=True)
    typer.echo(clean(f"Wrote {report_path} and {json_path}."), err=True)
    if figures.failed:
        raise typer.Exit(1)


def _listing(
    source: Path, label_column: str | None, file_column: str, pictures: Path | None, encoding: str | None
) -> "Listing":
    from likewise.app.evaluation.dataset import from_folders, from_table

    if not source.is_dir():
        return from_table(
            source, label_column=label_column, file_column=file_column, pictures=pictures, encoding=encoding
        )
    if label_column or pictures or encoding or file_column != "file":
        raise InvalidRequest(
            f"The source {clean(str(source))} is a folder, and --label-column, --file-column, --encoding "
            "and --pictures are for a table. Give the CSV file instead."
        )
    return from_folders(source)


def _print_summary(figures: "Figures") -> None:
    from likewise.app.evaluation.results import gain_of, standing, title_of, verdict

    # In ASCII, which every locale can print.
    rows = [
        (
            title_of(one.name),
            f"{one.map:.3f}",
            f"{one.precision_at_20:.3f}",
            "" if one is figures.unlearned else gain_of(one).replace("±", "+/-"),
            standing(one),
        )
        for one in figures.learners
    ]
    print_table(("learner", "mAP", "P@20", "gain in mAP", ""), rows)
    print("", *(line.replace("±", "+/-") for line in verdict(figures)), sep="\n", flush=True)
