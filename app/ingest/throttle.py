"""Slows a background thread down while the other threads of its process have work."""

import time

_PAUSE_PER_CPU_SECOND = 19  # which leaves the thread a twentieth of the time
_LONGEST_PAUSE_SECONDS = 1.0  # A server that is told to stop waits for it.


class Throttle:
    """Paces the thread that made it. Python runs one thread at a time, so a busy one holds up searches."""

    def __init__(self) -> None:
        self._own, self._all = time.thread_time(), time.process_time()

    def pause(self) -> None:
        """Sleeps in proportion to this thread's work since the last call, unless the others did less."""
        earlier_own, earlier_all = self._own, self._all
        self._own, self._all = time.thread_time(), time.process_time()
        own = self._own - earlier_own
        others = max(self._all - earlier_all - own, 0)
        time.sleep(min(_PAUSE_PER_CPU_SECOND * min(own, others), _LONGEST_PAUSE_SECONDS))
