"""Runs long computations in a child process.

In a thread they would share the interpreter's lock with the searches, and leave the server with their memory.
"""

import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from likewise.app.analysis.children import Channel, Child
from likewise.app.common.errors import ServiceError
from likewise.learning.learners.base import Progress

Result = TypeVar("Result")

_NICENESS = 5
_PROGRESS_STEP = 0.002
_POLL_SECONDS = 0.2


def run_in_subprocess(work: Callable[[Progress], Result], progress: Progress) -> Result:
    """Runs `work` in a new process, which is ended if `progress` raises. Work and result are pickled."""
    child, fraction = Child(partial(_serve, work)), 0.0
    with ThreadPoolExecutor(1, "child") as listener:
        try:
            while True:
                message = listener.submit(child.channel.receive)
                while wait([message], _POLL_SECONDS).not_done:
                    progress(fraction)
                if isinstance(message.exception(), EOFError | OSError):
                    raise ServiceError(
                        "The process that did the work ended early, perhaps for lack of memory."
                    )
                kind, content = message.result()
                if kind == "error":
                    raise content
                if kind == "result":
                    return cast("Result", content)
                progress(fraction := content)
        finally:
            child.stop()


def _serve(work: Callable[[Progress], Any], channel: Channel) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A service manager sends it to the whole group.
    with suppress(AttributeError, OSError):
        os.nice(_NICENESS)
    reported = 0.0

    def progress(fraction: float) -> None:
        nonlocal reported
        if fraction >= reported + _PROGRESS_STEP:
            channel.send(("progress", reported := fraction))

    try:
        channel.send(("result", work(progress)))
    except Exception as error:
        channel.send(("error", error))
