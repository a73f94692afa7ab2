"""The commands of evaluations."""

from pathlib import Path
from typing import Annotated, Any

import typer

from likewise.app.cli.console import counting, fraction_of, print_json, print_table
from likewise.app.cli.options import AsJson, flag
from likewise.app.common.text import clean

cli = typer.Typer()


def _flag(name: str, metavar: str, meaning: str, **options: Any) -> Any:
    """Makes a flag whose variable has its own prefix: LIKEWISE_DESCRIPTORS, for one, changes a lens."""
    variable = f"LIKEWISE_EVALUATE_{name.upper().replace('-', '_')}"
    return flag(name, metavar, meaning, envvar=variable, **options)


@cli.command()
def evaluate(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(help="A folder of class folders, or a CSV of files and labels.")],
    learners: Annotated[
        str, _flag("learners", "LIST", "Comma-separated; parameters as in rma:sigma=0.1:alpha=0.")
    ] = "auto,weights,rma,bed,weights+blend",
    descriptors: Annotated[
        str | None, _flag("descriptors", "LIST", "Comma-separated.", show_default="those of a new lens")
    ] = None,
    vectors: Annotated[
        Path | None,
        _flag("vectors", "FILE", "Your own, as NAME.npy beside NAME.rows.csv; with any --descriptors."),
    ] = None,
    searches: Annotated[int, _flag("searches", "N", "Simulated searches.", min=1, max=100_000)] = 100,
    rounds: Annotated[int, _flag("rounds", "N", "Adaptations among the searches.", min=1, max=100)] = 4,
    user: Annotated[str, _flag("user", "NAME", "careful, hurried, right-only or shopper.")] = "careful",
    wrong_marks: Annotated[float, _flag("wrong-marks", "SHARE", "Marks that are flipped.", min=0, max=1)] = 0,
    repeats: Annotated[int, _flag("repeats", "N", "Runs on other queries.", min=1, max=100)] = 3,
    seed: Annotated[int, _flag("seed", "N", "Decides every random draw.", min=0)] = 0,
    max_images: Annotated[int, _flag("max-images", "N", "More are sampled down to this.", min=10)] = 3000,
    label_column: Annotated[
        str | None, _flag("label-column", "NAME", "Of a CSV.", show_default="label, or the only other")
    ] = None,
    file_column: Annotated[str, _flag("file-column", "NAME", "Of a CSV.")] = "file",
    pictures: Annotated[
        Path | None, _flag("pictures", "DIR", "Where a CSV's paths start.", show_default="its folder")
    ] = None,
    encoding: Annotated[
        str | None, _flag("encoding", "NAME", "Of a CSV, such as windows-1251.", show_default="detected")
    ] = None,
    output: Annotated[Path, _flag("output", "FILE", "The report; its JSON goes beside it.")] = Path(
        "likewise-evaluation.html"
    ),
    as_json: AsJson = False,
) -> None:
    """Compare learners on labelled pictures, by simulated feedback. Opens no library."""
    from likewise.app.evaluation import service
    from likewise.app.evaluation.results import title_of

    flags = {name: value for name, value in context.params.items() if name != "as_json"}
    output = output.expanduser()
    with counting("Describing", "files") as count, fraction_of("Learning") as progress:
        result = service.evaluate(**flags, on_described=count, on_learned=progress)
    if as_json:
        print_json(result)
    else:  # in ASCII, which every locale can print
        rows = []
        for one in result.learners:
            gain = str(one.gain).replace("±", "+/-") if one.standing else ""
            scores = f"{one.map:.3f}", f"{one.precision_at_20:.3f}"
            rows.append((title_of(one.name), *scores, gain, one.standing))
        print_table(("learner", "mAP", "P@20", "gain in mAP", ""), rows)
        print("", *(line.replace("±", "+/-") for line in result.verdict), sep="\n", flush=True)
    for line in (*result.cautions, clean(f"Wrote {output} and {output.with_suffix('.json')}.")):
        typer.echo(line, err=True)
    if result.failed:
        raise typer.Exit(1)
