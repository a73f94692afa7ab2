"""Decodes in child processes, so that a file which crashes or stalls a decoder harms only itself.

Unlike a pipe of `multiprocessing`, it copies a large file's bytes only into the kernel and out of it.
"""

import multiprocessing
import pickle
import signal
import socket
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace
from typing import Any, overload

from likewise.app.workers.process import exit_with_parent
from likewise.features.analyse import Analysis, decode_or_analyse
from likewise.features.compilation import adopt, all_machine_code
from likewise.features.decoding.decode import Picture
from likewise.features.decoding.memory import MAX_MEMORY
from likewise.features.errors import NeedsMemory, UndecodableImage
from likewise.features.regions import Region

_BUFFER_BYTES = 4_000_000  # a camera's file in one go, if the system grants it


class Channel:
    def __init__(self, end: socket.socket) -> None:
        self._end = end
        self._reader = end.makefile("rb")
        with suppress(OSError):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)

    def wait_at_most(self, seconds: float) -> None:
        """Past that, sending and receiving raise `TimeoutError`."""
        if seconds != self._end.gettimeout():
            self._end.settimeout(seconds)

    def send(self, message: object) -> None:
        pickle.dump(message, SimpleNamespace(write=self._end.sendall))

    def receive(self) -> Any:
        """Raises `EOFError` if the other process has gone."""
        try:
            return pickle.load(self._reader)
        except pickle.UnpicklingError as error:
            raise EOFError from error

    def close(self) -> None:
        self._reader.close()
        self._end.close()


class Budget:
    """Admits a claim once it fits. One that can never fit is admitted alone."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._held = 0
        self._changed = threading.Condition()
        # Only the head of the queue waits for room, so that small claims do not starve a large one.
        self._head = threading.Lock()

    @property
    def free(self) -> int:
        return self._total - self._held

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        with self._head, self._changed:
            self._changed.wait_for(lambda: not self._held or self._held + amount <= self._total)
            self._held += amount
        try:
            yield
        finally:
            with self._changed:
                self._held -= amount
                self._changed.notify()


Content = bytes | list[bytes]
Decoded = Picture | Analysis | list[Analysis | None]
Answer = Decoded | UndecodableImage
Decode = Callable[..., Decoded]

_TIMEOUT_SECONDS = 120
PROCESS_BYTES = 60_000_000
ORDINARY_BYTES = 80_000_000  # what any file may take unasked
HEAVY_BYTES = 250_000_000  # past this, the allocator may keep too much of it afterwards
POOL_BYTES = PROCESS_BYTES + MAX_MEMORY


def _serve(end: socket.socket, work: Decode) -> None:
    # Ctrl-C reaches the whole process group, but the parent decides.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    channel = Channel(end)
    with suppress(EOFError, OSError):
        adopt(channel.receive())
        while True:
            options, content = channel.receive()
            answer: Answer
            try:
                answer = work(content, **options)
            except UndecodableImage as refusal:
                answer = type(refusal)(*refusal.args)  # without the traceback, which holds pixels
            del content  # before the answer, on which the parent gives this memory to another
            channel.send(answer)


class _Decoder:
    def __init__(self, work: Decode) -> None:
        end, childs_end = socket.socketpair()
        with childs_end, ExitStack() as on_failure:
            on_failure.enter_context(end)
            spawn = multiprocessing.get_context("spawn")
            self.process = spawn.Process(target=_serve, args=(childs_end, work), daemon=True)
            self.process.start()
            on_failure.pop_all()
        self._channel, self._has_kernels = Channel(end), False

    def ask(self, content: Content, options: dict[str, Any], timeout: float) -> Answer:
        self._channel.wait_at_most(timeout)
        if not self._has_kernels:  # They are compiled here, once for all decoders, while this one starts.
            self._channel.send(all_machine_code())
            self._has_kernels = True
        self._channel.send((options, content))
        answer: Answer = self._channel.receive()
        return answer

    def stop(self) -> None:
        self._channel.close()
        self.process.kill()
        self.process.join()
        self.process.close()


class Decoders:
    """Up to `count` decoder processes, started when they are needed, that share `POOL_BYTES` of memory."""

    def __init__(
        self, count: int, work: Decode = decode_or_analyse, timeout: float = _TIMEOUT_SECONDS
    ) -> None:
        self._work = work
        self._timeout = timeout
        self._places = threading.Semaphore(count)
        self._budget = Budget(POOL_BYTES)
        self._idle: list[_Decoder] = []
        self._lock = threading.Lock()

    @overload
    def decode(self, content: bytes, *, analyse_with: Collection[str], **options: Any) -> Analysis: ...
    @overload
    def decode(self, content: bytes, *, side: int = ..., region: Region | None = ...) -> Picture: ...
    @overload
    def decode(self, content: list[bytes], *, analyse_with: Collection[str]) -> list[Analysis | None]: ...
    def decode(self, content: Content, **options: Any) -> Decoded:
        """As `decode_or_analyse`. Waits for a free decoder, and for the memory that the file needs."""
        byte_count = sum(map(len, content)) if isinstance(content, list) else len(content)
        overhead = PROCESS_BYTES + 2 * byte_count  # Both processes hold the file.
        memory = ORDINARY_BYTES
        while True:
            with self._places, self._budget.holding(overhead + memory):
                answer = self._ask(content, options | {"memory": memory})
            if not isinstance(answer, UndecodableImage):
                return answer
            # A heavy file queues again, so that nothing waits for memory while it holds some.
            if not (isinstance(answer, NeedsMemory) and memory < answer.byte_count <= POOL_BYTES - overhead):
                try:
                    raise answer
                finally:
                    del answer  # or its traceback would keep the file until the next garbage collection
            memory = answer.byte_count

    def _ask(self, content: Content, options: dict[str, Any]) -> Answer:
        # A decoder may have been killed for a reason that is not this file, so it gets a second, new one.
        for waiting in (self._take_idle(), None):
            decoder, is_sound = waiting or _Decoder(self._work), False
            try:
                answer = decoder.ask(content, options, self._timeout)
                is_sound = options["memory"] <= HEAVY_BYTES
                return answer
            except TimeoutError:
                return UndecodableImage(f"decoding took over {self._timeout:g} seconds")
            except (EOFError, OSError):
                continue
            finally:
                if is_sound:
                    with self._lock:
                        self._idle.append(decoder)
                else:
                    decoder.stop()
        return UndecodableImage("the decoder crashed on this file, or ran out of memory")

    def _take_idle(self) -> _Decoder | None:
        """Also stops the idle decoders for which the budget has no room left."""
        with self._lock:
            taken = self._idle.pop() if self._idle else None
            while self._idle and len(self._idle) * PROCESS_BYTES > self._budget.free:
                self._idle.pop(0).stop()
            return taken

    def close(self) -> None:
        """Waits for the files under way."""
        with self._budget.holding(POOL_BYTES), self._lock:
            while self._idle:
                self._idle.pop().stop()
