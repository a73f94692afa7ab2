"""Runs long computations in a child process.

In a thread they would share the interpreter's lock with the searches, and leave the server with their memory.
"""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from likewise.app.analysis.children import Channel, Child
from likewise.app.common.errors import ServiceError
from likewise.learning.learners.base import Progress

Result = TypeVar("Result")

_NICENESS = 5
_PROGRESS_STEP = 0.002
_POLL_SECONDS = 0.2


def run_in_subprocess(work: Callable[[Progress], Result], progress: Progress) -> Result:
    """Runs `work` in a new process, which is ended if `progress` raises. Work and result are pickled."""
    child, messages, fraction = Child(partial(_serve, work)), SimpleQueue[tuple[str, Any]](), 0.0
    threading.Thread(target=_pass_on, args=(child.channel, messages), name="child", daemon=True).start()
    try:
        while True:
            try:
                kind, content = messages.get(timeout=_POLL_SECONDS)
            except Empty:
                kind, content = "progress", fraction
            if kind == "result":
                result: Result = content
                return result
            if kind == "error":
                raise content
            progress(fraction := content)
    finally:
        child.stop()


def _pass_on(channel: Channel, messages: SimpleQueue[tuple[str, Any]]) -> None:
    try:
        while True:
            messages.put(channel.receive())
    except (EOFError, OSError):
        cause = "The process that did the work ended early, perhaps for lack of memory."
        messages.put(("error", ServiceError(cause)))
    except Exception as error:
        messages.put(("error", error))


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
