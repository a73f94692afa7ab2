"""The `likewise` command."""

import os
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from likewise.app.cli import serve
from likewise.app.collections import commands as collections
from likewise.app.common.errors import ServiceError
from likewise.app.common.text import sentence
from likewise.app.copies import commands as copies
from likewise.app.evaluation import commands as evaluation
from likewise.app.feedback import commands as feedback
from likewise.app.images import commands as images
from likewise.app.ingest import commands as ingest
from likewise.app.lenses import commands as lenses
from likewise.app.maintenance import commands as maintenance
from likewise.app.search import commands as search
from likewise.app.shop import commands as shop
from likewise.app.status import commands as status
from likewise.features.errors import FeatureError
from likewise.features.telemetry import SWITCHES
from likewise.storage.errors import StorageError

cli = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for capability in (
    serve,
    ingest,
    search,
    feedback,
    lenses,
    collections,
    images,
    copies,
    shop,
    evaluation,
    status,
    maintenance,
):
    cli.add_typer(capability.cli)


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
        from likewise.learning.types import LearningError  # imports numpy

        if isinstance(error, ServiceError | FeatureError | LearningError | StorageError):
            sys.exit(sentence(error))
        if isinstance(error, OSError):
            sys.exit(sentence(f"{error.filename}: {error.strerror}" if error.filename else error))
        raise
