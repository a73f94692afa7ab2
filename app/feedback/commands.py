"""The commands of marks, clicks, graded pairs and feedback files."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from likewise.app.cli.console import print_json, users_file
from likewise.app.cli.options import AsJson, DataDir, Encoding, LensName, group, opened_library
from likewise.app.common.text import clean, counted

cli = typer.Typer()


feedback = group(cli, "feedback", "Move feedback in and out.")


class Format(StrEnum):
    json = "json"
    csv = "csv"


class Source(StrEnum):
    tags = "tags"
    folders = "folders"


@feedback.command("export")
def export_feedback(
    file: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None,
    file_format: Annotated[
        Format | None,
        typer.Option("--format", envvar="LIKEWISE_FORMAT", help="Default: csv for FILE.csv, else json."),
    ] = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a lens's judgements, pairs and clicks as a file that any library can import."""
    from likewise.app.feedback.schemas import ExportRequest

    chosen = file_format or (Format.csv if file and file.suffix.lower() == ".csv" else Format.json)
    with opened_library(data) as library:
        content, summary = library.export_feedback(clean(lens), ExportRequest(format=chosen.value))
    if file is None:
        sys.stdout.buffer.write(content)
    else:
        with users_file(file, "wb") as output:
            output.write(content)
    report = f"Exported {counted(summary.judgements, 'judgement')} and {counted(summary.pairs, 'pair')}."
    if summary.clicks:
        report += f" Exported {counted(summary.clicks, 'click record')}."
    if summary.clicks_left_out:
        report += f" Left out {counted(summary.clicks_left_out, 'click record')}; a backup holds them all."
    if summary.left_out:
        left_out = counted(summary.left_out, "judgement")
        report += f" Left out {left_out} on outside pictures, vectors or words, which only JSON holds."
    typer.echo(json.dumps(asdict(summary)) if as_json else report, err=file is None)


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
        summary = library.import_feedback(clean(lens), opened, encoding)
    if as_json:
        print_json(summary)
        return
    for problem in summary.problems:
        typer.echo(problem, err=True)
    tallies = {"judgement": summary.judgements, "pair": summary.pairs}
    if any(vars(summary.clicks).values()):
        tallies["click record"] = summary.clicks
    for noun, tally in tallies.items():
        others = f"{tally.already_present:,} already present, {tally.skipped:,} skipped"
        print(f"Imported {counted(tally.imported, noun)}; {others}.")
    if summary.skipped_marks:
        print(f"Skipped {counted(summary.skipped_marks, 'mark')}.")
    if summary.unknown_images:
        print(f"Did not find {counted(summary.unknown_images, 'picture')} that the file names.")
    for difference in summary.differences:
        print(difference)


@feedback.command("from")
def pairs_from_labels(
    source: Source,
    names: Annotated[
        list[str] | None,
        typer.Option("--name", envvar="LIKEWISE_NAME", help="Only this tag or folder; repeatable."),
    ] = None,
    lens: LensName = "default",
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Turn tags or folder names into pairs, in place of those that they gave before."""
    from likewise.app.feedback.schemas import Labels

    labels = Labels.model_construct(source=source.value, names=names or [])
    with opened_library(data) as library:
        summary = library.make_pairs_from_labels(clean(lens), labels)
    if as_json:
        print_json(summary)
        return
    print(
        f"Made {summary.similar_pairs:,} similar and {summary.dissimilar_pairs:,} dissimilar pairs "
        f"from {counted(summary.images, 'image')} with {counted(summary.labels, 'label')}."
    )
    if summary.ambiguous_images:
        print(f"Left out {counted(summary.ambiguous_images, 'image')} with several {source}; see --name.")
