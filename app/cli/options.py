"""The flags that commands share, and opening the library that they name.

Commands import the library only when they run, so that `--help` is quick. They make its requests with
`model_construct`: typer has checked the flags, and the library refuses the rest in sentences.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from likewise.app.cli.console import showing_tasks
from likewise.app.common.settings import Settings

if TYPE_CHECKING:
    from likewise.app.images.schemas import Filter
    from likewise.app.library import Library


def group(parent: typer.Typer, name: str, meaning: str) -> typer.Typer:
    """Adds a command that has commands of its own."""
    parent.add_typer(commands := typer.Typer(no_args_is_help=True, help=meaning), name=name)
    return commands


def flag(name: str, metavar: str | None, meaning: str, **options: Any) -> Any:
    """Declares `--name`, which a variable can set too: LIKEWISE_NAME, unless `envvar` names another."""
    options.setdefault("envvar", f"LIKEWISE_{name.upper().replace('-', '_')}")
    return typer.Option(f"--{name}", metavar=metavar, help=meaning, **options)


def repeatable(name: str, metavar: str, meaning: str, variable: str | None = None, **options: Any) -> Any:
    """Declares a flag that may be given several times. Its variable has the plural."""
    variable = variable or f"{name.upper().replace('-', '_')}S"
    return flag(name, metavar, f"{meaning}; repeatable.", envvar=f"LIKEWISE_{variable}", **options)


DataDir = Annotated[
    Path | None,
    flag(
        "data", "DIR", "The library's directory; created if absent.", show_default="~/.local/share/likewise"
    ),
]
LensName = Annotated[str, flag("lens", "NAME", "The lens.")]
Neural = Annotated[bool, flag("neural", None, "Give the default lens the neural descriptors.")]
Objects = Annotated[bool, flag("objects", None, "Recognise objects; downloads 88 MB once.")]
AsJson = Annotated[bool, flag("json", None, "Print the result as JSON.")]
Encoding = Annotated[
    str | None, flag("encoding", "NAME", "The file's, such as windows-1251, where it cannot be recognised.")
]
Where = Annotated[
    str | None, flag("where", "JSON", 'Only images that pass this filter, such as {"rating": {"$gte": 4}}.')
]
Kinds = Annotated[list[str] | None, repeatable("kind", "KIND", "Only of a picture, a video or a document")]
Columns = Annotated[
    list[str] | None,
    repeatable(
        "column", "NAME=HEADING", "Reads a column as file, external_id, group or a key of the metadata"
    ),
]
Aspects = Annotated[
    list[str] | None,
    repeatable("aspect", "NAME[=WEIGHT]", "Go by subject, colour, pattern or shape, such as colour=2"),
]
Decimal = Annotated[str | None, flag("decimal", ".|,", "The decimal sign of prices.")]
OnOrOff = Annotated[
    Literal["on", "off"] | None, typer.Argument(help="Without one, it tells how things stand.")
]
Crop = Annotated[
    str | None, flag("crop", "L,T,R,B", "A part of the picture: its edges, as shares from 0 to 1.")
]
Yes = Annotated[bool, flag("yes", None, "Do not ask.")]


def _patterns(context: typer.Context, given: list[str] | None) -> list[str] | None:
    """Splits the variable at commas and line ends. Click would split it at spaces, which names have."""
    source = context.get_parameter_source("exclude")
    if source is None or source.name != "ENVIRONMENT":
        return given
    return [pattern.strip() for pattern in re.split(r"[,\n]", os.environ["LIKEWISE_EXCLUDE"])]


Exclude = Annotated[
    list[str] | None,
    repeatable("exclude", "PATTERN", "Leave out this gitignore pattern", "EXCLUDE", callback=_patterns),
]


def weights_of(aspects: list[str] | None) -> dict[str, float] | None:
    """Reads `--aspect`. A name without a weight has 1."""
    from likewise.app.common.schemas import checked_aspects

    parts = (part.partition("=") for given in aspects or () for part in given.split(","))
    try:
        weights = {name.strip(): float(weight if has_weight else 1) for name, has_weight, weight in parts}
    except ValueError:
        raise typer.BadParameter("--aspect is a name, or a name and a number, such as colour=2.") from None
    return checked_aspects(weights) if weights else None


def filter_with(where: str | None, kinds: list[str] | None) -> "Filter":
    """Reads `--where` and `--kind`."""
    from likewise.app.images.schemas import Filter

    named = sorted({kind.strip() for given in kinds or () for kind in given.split(",")})
    try:
        return Filter.model_validate({"where": where, "kind": named})
    except ValueError:
        raise typer.BadParameter("--kind is picture, video or document.") from None


def data_dir(given: Path | None) -> Path:
    """By default it is one place whatever the working directory, so that `import` and `serve` meet."""
    default = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "likewise")
    return (given or default).expanduser().resolve()


def settings_for(data: Path | None, decoders: int | None = None) -> Settings:
    return Settings.from_environment(data_dir(data), decoders)


@contextmanager
def opened_library(data: Path | None) -> Iterator["Library"]:
    """Opens the library for a command, with a bar for any background work that the command waits for."""
    from likewise.app.library import open_library

    with open_library(settings_for(data)) as library, showing_tasks(library.jobs):
        yield library
