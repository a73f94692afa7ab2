"""Runs long computations in a child process that does not outlive its parent.

In a thread they would share the interpreter's lock with the searches, and leave the server with their memory.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from likewise.app.errors import ServiceError
from likewise.learning.learners.base import Progress

Result = TypeVar("Result")

_NICENESS = 5
_PROGRESS_STEP = 0.002
_POLL_SECONDS = 0.2


def run_in_subprocess(work: Callable[[Progress], Result], progress: Progress) -> Result:
    """Runs `work` in a new process, which is ended if `progress` raises. Work and result are pickled."""
    context = multiprocessing.get_context("spawn")
    pipe, childs_end = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(work, childs_end), daemon=True)
    process.start()
    childs_end.close()
    fraction = 0.0
    try:
        while True:
            match _next_message(pipe):
                case ("progress", reached):
                    fraction = reached
                case ("result", result):
                    return result  # type: ignore[no-any-return]
                case ("error", error):
                    raise error
            progress(fraction)
    finally:
        pipe.close()
        process.kill()
        process.join()
        process.close()


def exit_with_parent() -> None:
    """Ends this child process as soon as its parent has gone."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _next_message(pipe: Connection) -> Any:
    try:
        return pipe.recv() if pipe.poll(_POLL_SECONDS) else None
    except EOFError:
        raise ServiceError("The process that did the work ended early, perhaps for lack of memory.") from None


def _serve(work: Callable[[Progress], Any], pipe: Connection) -> None:
    # Ctrl-C and a service manager reach the whole process group, but the parent decides.
    for request_to_stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request_to_stop, signal.SIG_IGN)
    exit_with_parent()
    with suppress(AttributeError, OSError):
        os.nice(_NICENESS)
    reported = 0.0

    def progress(fraction: float) -> None:
        nonlocal reported
        if fraction >= reported + _PROGRESS_STEP:
            pipe.send(("progress", reported := fraction))

    try:
        pipe.send(("result", work(progress)))
    except Exception as error:
        pipe.send(("error", error))
