"""The flags that commands share."""

import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.app.settings import Settings, default_data_dir

if TYPE_CHECKING:
    from likewise.app.services import Services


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
AsJson = Annotated[bool, typer.Option("--json", envvar="LIKEWISE_JSON", help="Print the result as JSON.")]


def _patterns(context: typer.Context, given: list[str] | None) -> list[str] | None:
    """The variable is split at commas and line ends. Click would split it at spaces, which names have."""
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


def opened_library(data: Path | None) -> AbstractContextManager["Services"]:
    from likewise.app.services import open_services

    return open_services(settings_for(data))
