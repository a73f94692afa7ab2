"""Decodes in child processes, so that a file which crashes or stalls a decoder harms only itself."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, overload

from likewise.app.analysis.children import Channel, Child
from likewise.features.decoding.decode import Picture
from likewise.features.decoding.decode import decode as decode_here
from likewise.features.decoding.memory import MAX_MEMORY
from likewise.features.errors import NeedsMemory, UndecodableImage

PROCESS_BYTES = 80_000_000  # an idle decoder's own memory; all share the libraries' code
ORDINARY_BYTES = 80_000_000  # what any file may take unasked
HEAVY_BYTES = 250_000_000  # past this, the allocator may keep too much of it afterwards
POOL_BYTES = PROCESS_BYTES + MAX_MEMORY
_TIMEOUT_SECONDS = 120
_IDLE_SECONDS = 3.0

T = TypeVar("T")
Content = bytes | list[bytes] | Path  # A file that is too large for memory is opened by the decoder.


class Decoders:
    """Runs up to `count` decoder processes within `POOL_BYTES` of memory.

    They start when they are needed, and all but one stop when they have been idle for a few seconds.
    """

    def __init__(self, count: int) -> None:
        self._places = threading.Semaphore(count)
        self._budget = Budget(POOL_BYTES)
        self._idle: dict[Child, float] = {}  # since when, the longest first
        self._lock = threading.Lock()
        self._idle_timer: threading.Timer | None = None

    @overload
    def decode(self, content: Content, *, work: Callable[..., T], **options: Any) -> T: ...
    @overload
    def decode(self, content: bytes, **options: Any) -> Picture: ...
    def decode(self, content: Content, *, work: Callable[..., Any] = decode_here, **options: Any) -> Any:
        """Decodes, or runs other `work` that takes `memory`, once a decoder and that memory are free."""
        held = [] if isinstance(content, Path) else content if isinstance(content, list) else [content]
        byte_count = sum(map(len, held))
        overhead = PROCESS_BYTES + 2 * byte_count  # Both processes hold the file.
        memory = ORDINARY_BYTES
        while True:
            with self._places, self._budget.holding(overhead + memory):
                answer = self._ask(work, content, options | {"memory": memory})
            if not isinstance(answer, UndecodableImage):
                return answer
            # A heavy file queues again, so that nothing waits for memory while it holds some.
            if not (isinstance(answer, NeedsMemory) and memory < answer.byte_count <= POOL_BYTES - overhead):
                try:
                    raise answer
                finally:
                    del answer  # or its traceback would keep the file until the next garbage collection
            memory = answer.byte_count

    def _ask(self, work: Callable[..., T], content: Content, options: dict[str, Any]) -> T | UndecodableImage:
        with self._lock:
            last_used = self._idle.popitem()[0] if self._idle else None
            self._keep_idle(self._budget.free // PROCESS_BYTES)  # The others no longer fit the budget.
        # A decoder may have been killed for a reason that is not this file, so it gets a second, new one.
        for waiting in (last_used, None):
            decoder, is_sound = waiting or Child(_serve), False
            try:
                answer: T | UndecodableImage = decoder.channel.ask((work, content, options), _TIMEOUT_SECONDS)
                is_sound = options["memory"] <= HEAVY_BYTES
                return answer
            except TimeoutError:
                return UndecodableImage(f"decoding took over {_TIMEOUT_SECONDS:g} seconds")
            except (EOFError, OSError):
                continue
            finally:
                if is_sound:
                    with self._lock:
                        self._idle[decoder] = time.monotonic()
                        self._watch_idle()
                else:
                    decoder.stop()
        return UndecodableImage("the decoder crashed on this file, or ran out of memory")

    def _watch_idle(self) -> None:
        """Schedules `_stop_long_idle`. The caller holds the lock."""
        if len(self._idle) > 1 and not self._idle_timer:
            self._idle_timer = threading.Timer(_IDLE_SECONDS / 3, self._stop_long_idle)
            self._idle_timer.daemon = True
            self._idle_timer.start()

    def _stop_long_idle(self) -> None:
        with self._lock:
            self._idle_timer = None
            recent = sum(time.monotonic() - since <= _IDLE_SECONDS for since in self._idle.values())
            self._keep_idle(max(recent, 1))
            self._watch_idle()

    def stop_idle(self) -> None:
        """Frees the memory of the decoders that have nothing to do."""
        with self._lock:
            self._keep_idle(0)

    def close(self) -> None:
        """Stops all decoders, after the files under way."""
        with self._budget.holding(POOL_BYTES), self._lock:
            self._keep_idle(0)

    def _keep_idle(self, count: int) -> None:
        """Stops all but so many idle decoders. The caller holds the lock."""
        for decoder in list(reversed(self._idle))[max(count, 0) :]:
            del self._idle[decoder]
            decoder.stop()


class Budget:
    """Admits a claim once it fits. One that can never fit is admitted alone."""

    def __init__(self, total: int) -> None:
        self.free = self._total = total
        self._changed = threading.Condition()
        # Only the head of the queue waits, so that small claims do not starve a large one.
        self._head = threading.Lock()

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        with self._head, self._changed:
            self._changed.wait_for(lambda: self.free >= min(amount, self._total))
            self.free -= amount
        try:
            yield
        finally:
            with self._changed:
                self.free += amount
                self._changed.notify()


def _serve(channel: Channel) -> None:
    while True:
        work, content, options = channel.receive()
        try:
            answer = work(content, **options)
        except UndecodableImage as refusal:
            answer = type(refusal)(*refusal.args)  # without the traceback, which holds pixels
        del content  # before the answer, on which the parent gives this memory to another
        channel.send(answer)
