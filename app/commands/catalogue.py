"""`likewise catalogue`."""

from pathlib import Path
from typing import Annotated

import typer

from app.commands.options import AsJson, DataDir, opened_library
from app.commands.output import print_json, users_file
from app.text import counted

Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        envvar="LIKEWISE_ENCODING",
        metavar="NAME",
        help="The file's encoding, such as windows-1251.",
        show_default="UTF-8, UTF-16, UTF-32 or Windows-1252",
    ),
]


def catalogue(
    file: Annotated[Path, typer.Argument(help="A CSV table with a `file` column.")],
    encoding: Encoding = None,
    data: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Give images their external ids, groups and metadata from a table."""
    with users_file(file, "rb") as table, opened_library(data) as library:
        summary = library.products.import_table(table, encoding)
    if as_json:
        return print_json(summary)
    for problem in summary.problems:
        typer.echo(problem, err=True)
    return print(f"Updated {counted(summary.updated, 'image')}; skipped {counted(summary.skipped, 'row')}.")
