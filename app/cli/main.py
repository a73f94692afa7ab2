"""The `likewise` command."""

import os
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from likewise.app.capabilities import mounted
from likewise.app.cli import serve
from likewise.app.common.text import sentence
from likewise.features.telemetry import SWITCHES

cli = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _commands in (serve, *mounted("commands")):
    cli.add_typer(_commands.cli)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"likewise {version('likewise')}")
        raise typer.Exit


@cli.callback()
def _likewise(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Image search that learns what you mean by similar."""


def main() -> None:
    """Runs the command. Exits with 1 after a failure, 2 after a wrong command line, and 130 after Ctrl-C."""
    # Requests, imports and jobs have threads of their own. On a busy machine, matrix routines that start
    # more spend most of their time waiting for each other. This must be set before numpy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.update(SWITCHES)
    # Like Ctrl-C, `kill` and `timeout` let a command remove what it had not finished.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        cli()
    except Exception as error:
        from likewise.app.common.statuses import REFUSALS  # imports numpy

        if isinstance(error, REFUSALS):
            sys.exit(sentence(error))
        if isinstance(error, OSError):
            sys.exit(sentence(f"{error.filename}: {error.strerror}" if error.filename else error))
        raise
