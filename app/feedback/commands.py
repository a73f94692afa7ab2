"""The commands of marks, clicks, graded pairs and feedback files."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from likewise.app.cli.console import print_json, users_file
from likewise.app.cli.options import AsJson, DataDir, Encoding, LensName, flag, group, opened_library
from likewise.app.common.text import clean, counted

if TYPE_CHECKING:
    from likewise.app.feedback.schemas import Tally

cli = typer.Typer()
feedback = group(cli, "feedback", "Move feedback in and out.")

OutputFile = Annotated[Path | None, typer.Argument(help="Default: standard output.")]


@feedback.command("export")
def export_feedback(
    file: OutputFile = None,
    file_format: Annotated[
        Literal["json", "csv"] | None, flag("format", "json|csv", "Default: csv for FILE.csv, else json.")
    ] = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a lens's judgements, pairs and clicks as a file that any library can import."""
    chosen = file_format or ("csv" if file and file.suffix.lower() == ".csv" else "json")
    with opened_library(data) as library:
        content, summary = library.feedback_files.export(clean(lens), chosen)
    write_export(file, content)
    report = f"Exported {counted(summary.judgements, 'judgement')} and {counted(summary.pairs, 'pair')}."
    if summary.clicks:
        report += f" Exported {counted(summary.clicks, 'click record')}."
    if summary.clicks_left_out:
        report += f" Left out {counted(summary.clicks_left_out, 'click record')}; a backup holds them all."
    if summary.left_out:
        left_out = counted(summary.left_out, "judgement")
        report += (
            f" Left out {left_out} on outside pictures, things, vectors or words, which only JSON holds."
        )
    typer.echo(summary.model_dump_json() if as_json else report, err=file is None)


@feedback.command("import")
def import_feedback(
    file: Annotated[Path, typer.Argument(help="JSON or CSV, judged by content.")],
    encoding: Encoding = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add a file's judgements, pairs and clicks to a lens. Later corrections stay."""
    with users_file(file, "rb") as opened, opened_library(data) as library:
        summary = library.feedback_files.import_file(clean(lens), opened, encoding)
    if as_json:
        print_json(summary)
        return
    for problem in summary.problems:
        typer.echo(problem, err=True)
    print_tally(summary.judgements, "judgement")
    print_tally(summary.pairs, "pair")
    if any(vars(summary.clicks).values()):
        print_tally(summary.clicks, "click record")
    if summary.skipped_marks:
        print(f"Skipped {counted(summary.skipped_marks, 'mark')}.")
    if summary.unknown_images:
        print(f"Did not find {counted(summary.unknown_images, 'picture')} that the file names.")
    for difference in summary.differences:
        print(difference)


@feedback.command("from")
def pairs_from_labels(
    source: Annotated[Literal["tags", "folders"], typer.Argument(help="What the labels are.")],
    names: Annotated[list[str] | None, flag("name", "NAME", "Only this tag or folder; repeatable.")] = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Turn tags or folder names into pairs, in place of those that they gave before."""
    from likewise.app.feedback.schemas import Labels

    labels = Labels.model_construct(source=source, names=names or [])
    with opened_library(data) as library:
        summary = library.pairs.make_from_labels(clean(lens), labels)
    if as_json:
        print_json(summary)
        return
    print(
        f"Made {summary.similar_pairs:,} similar and {summary.dissimilar_pairs:,} dissimilar pairs "
        f"from {counted(summary.images, 'image')} with {counted(summary.labels, 'label')}."
    )
    if summary.ambiguous_images:
        print(f"Left out {counted(summary.ambiguous_images, 'image')} with several {source}; see --name.")


def write_export(file: Path | None, content: bytes) -> None:
    with users_file(file, "wb") if file else nullcontext(sys.stdout.buffer) as output:
        output.write(content)


def print_tally(tally: "Tally", noun: str) -> None:
    others = f"{tally.already_present:,} already present, {tally.skipped:,} skipped"
    print(f"Imported {counted(tally.imported, noun)}; {others}.")
