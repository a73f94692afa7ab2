"""The flags that commands share, and opening the library that they name.

Commands import the library only when they run, so that `--help` is quick. They make its requests with
`model_construct`: typer has checked the flags, and the library refuses the rest in sentences.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from likewise.app.cli.console import showing_tasks
from likewise.app.common.settings import Settings, default_data_dir

if TYPE_CHECKING:
    from likewise.app.library import Library


def group(parent: typer.Typer, name: str, meaning: str) -> typer.Typer:
    """Adds a command that has commands of its own."""
    parent.add_typer(commands := typer.Typer(no_args_is_help=True, help=meaning), name=name)
    return commands


def flag(name: str, metavar: str, meaning: str, **options: Any) -> Any:
    variable = f"LIKEWISE_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, metavar=metavar, help=meaning, **options)


DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data",
        envvar="LIKEWISE_DATA",
        metavar="DIR",
        help="The library's directory; created if absent.",
        show_default="~/.local/share/likewise",
    ),
]
LensName = Annotated[str, typer.Option("--lens", envvar="LIKEWISE_LENS", metavar="NAME", help="The lens.")]
Neural = Annotated[
    bool,
    typer.Option("--neural", envvar="LIKEWISE_NEURAL", help="Give the default lens the neural descriptors."),
]
Objects = Annotated[
    bool,
    typer.Option("--objects", envvar="LIKEWISE_OBJECTS", help="Recognise objects; downloads 88 MB once."),
]
AsJson = Annotated[bool, typer.Option("--json", envvar="LIKEWISE_JSON", help="Print the result as JSON.")]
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
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        envvar="LIKEWISE_COLUMNS",
        metavar="NAME=HEADING",
        help="Reads a column as file, external_id, group or a key of the metadata; repeatable.",
    ),
]
Decimal = Annotated[
    str | None,
    typer.Option("--decimal", envvar="LIKEWISE_DECIMAL", metavar=".|,", help="The decimal sign of prices."),
]
Where = Annotated[
    str | None,
    typer.Option(
        "--where",
        envvar="LIKEWISE_WHERE",
        metavar="JSON",
        help='Only images that pass this filter, such as {"rating": {"$gte": 4}}.',
    ),
]
Yes = Annotated[bool, typer.Option("--yes", envvar="LIKEWISE_YES", help="Do not ask.")]


def _patterns(context: typer.Context, given: list[str] | None) -> list[str] | None:
    """Splits the variable at commas and line ends. Click would split it at spaces, which names have."""
    source = context.get_parameter_source("exclude")
    if source is None or source.name != "ENVIRONMENT":
        return given
    return [pattern.strip() for pattern in re.split(r"[,\n]", os.environ["LIKEWISE_EXCLUDE"])]


Exclude = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude",
        envvar="LIKEWISE_EXCLUDE",
        metavar="PATTERN",
        callback=_patterns,
        help="Leave out what this gitignore pattern matches; repeatable.",
    ),
]


def data_dir(given: Path | None) -> Path:
    return (given or default_data_dir()).expanduser().resolve()


def settings_for(data: Path | None, decoders: int | None = None) -> Settings:
    return Settings.from_environment(data_dir(data), decoders)


@contextmanager
def opened_library(data: Path | None) -> Iterator["Library"]:
    """Opens the library for a command, with a bar for any background work that the command waits for."""
    from likewise.app.library import open_library

    with open_library(settings_for(data)) as library, showing_tasks(library.jobs):
        yield library
