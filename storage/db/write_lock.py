"""Lets one writer in at a time, and bounds how long the others wait."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from time import monotonic
from typing import TypeVar

from likewise.storage.errors import Busy

T = TypeVar("T")

ATTEMPT_SECONDS = 0.5
PAUSED_SECONDS = 15.0  # for a holder that shows no sign of life; less than a shutdown gives a request
WORKING_SECONDS = 50.0  # for one that does; less than the minute after which proxies give up
_CLOSING_SECONDS = 1.0


class WriteLock:
    """Threads queue here, and only the first asks for the lock that processes share.

    `sign_of_life` returns a value that keeps changing while another process works under that lock. Time is
    counted for all writers together: once one has waited in vain, the next need not wait as long again.
    """

    def __init__(self, sign_of_life: Callable[[], object]) -> None:
        self._sign_of_life = sign_of_life
        self._first = threading.Lock()
        self._sign: object = None
        self._waiting_since = self._silent_since = math.inf
        self._refused_at = -math.inf
        self.is_held = self._is_closing = False

    @contextmanager
    def held(self, attempt: Callable[[], AbstractContextManager[T]]) -> Iterator[T]:
        """Holds the lock. `attempt` takes the shared one, or raises `Busy` after `ATTEMPT_SECONDS`."""
        with ExitStack() as holding:
            while not self._first.acquire(timeout=ATTEMPT_SECONDS):
                self._give_up_if_due()
            holding.callback(self._first.release)
            if monotonic() - self._refused_at > PAUSED_SECONDS:
                self._waiting_since = self._silent_since = monotonic()
            while True:
                try:
                    taken = holding.enter_context(attempt())
                    break
                except Busy:
                    self._refused_at = monotonic()
                if (sign := self._sign_of_life()) != self._sign:
                    self._sign, self._silent_since = sign, monotonic()
                self._give_up_if_due()
            self._waiting_since, self._silent_since, self._refused_at = monotonic(), math.inf, -math.inf
            self.is_held = True
            holding.callback(setattr, self, "is_held", False)
            yield taken

    def stop_waiting(self) -> None:
        self._is_closing = True

    def _give_up_if_due(self) -> None:
        if monotonic() - self._silent_since > PAUSED_SECONDS:
            raise Busy(
                "Another process holds the library's write lock and seems to be paused, as by Ctrl-Z. "
                "Resume or end it, and try again."
            )
        if monotonic() - self._waiting_since > (_CLOSING_SECONDS if self._is_closing else WORKING_SECONDS):
            raise Busy("A long write holds the library's write lock. Try again when it is done.")
