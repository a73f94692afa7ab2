"""Starts child processes that end with their parent.

`multiprocessing` would run the user's script again in each, and leave a tracker process behind.
"""

import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from typing import Any

_BUFFER_BYTES = 4_000_000  # a camera's file in one go, if the system grants it
# Ctrl-C reaches the whole process group, but the parent decides.
_PROGRAM = f"""
import pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:], handle = pickle.load(sys.stdin.buffer)
from {__name__} import _serve
_serve(handle)
"""


class Channel:
    """Pickles over a socket, without copying a large file."""

    def __init__(self, end: socket.socket) -> None:
        self._end = end
        self._reader = end.makefile("rb")
        with suppress(OSError):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)

    def send(self, message: object) -> None:
        pickle.dump(message, SimpleNamespace(write=self._end.sendall))

    def receive(self) -> Any:
        """Returns the next message, or raises `EOFError` if the other process has gone."""
        try:
            return pickle.load(self._reader)
        except pickle.UnpicklingError as error:
            raise EOFError from error

    def ask(self, message: object, timeout: float) -> Any:
        """Sends a message and returns the answer. Raises `TimeoutError` after so long a silence."""
        self._end.settimeout(timeout)
        self.send(message)
        return self.receive()

    def close(self) -> None:
        self._reader.close()
        self._end.close()


class Child:
    """A new Python that runs `work`, which is pickled, with the other end of `channel`."""

    def __init__(self, work: Callable[[Channel], None]) -> None:
        end, childs_end = socket.socketpair()
        self.channel = Channel(end)
        with childs_end, ExitStack() as on_failure:
            on_failure.callback(self.channel.close)
            handle = childs_end.fileno()
            childs_end.set_inheritable(os.name == "nt")
            handing: dict[str, Any] = {"close_fds": False} if os.name == "nt" else {"pass_fds": [handle]}
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM],
                bufsize=0,
                stdin=subprocess.PIPE,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                **handing,
            )
            on_failure.callback(self.stop)
            assert self._process.stdin
            self._process.stdin.write(pickle.dumps((list(map(str, sys.path)), handle)))
            self.channel.send(work)
            on_failure.pop_all()

    def stop(self) -> None:
        with self._process:
            self._process.kill()
        self.channel.close()


def _serve(handle: int) -> None:
    def exit_with_parent() -> None:
        os.read(0, 1)  # The parent writes no more, and its death closes the pipe.
        os._exit(1)

    channel = Channel(socket.socket(fileno=handle))
    with suppress(EOFError, ConnectionError):
        work = channel.receive()
        # Only now: on Windows, a waiting read of the input would block the loading of libraries.
        threading.Thread(target=exit_with_parent, daemon=True).start()
        work(channel)
