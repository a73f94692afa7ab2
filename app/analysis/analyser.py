"""Turns a file's bytes into its thumbnail and raw vectors, on all cores."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any, TypeVar

import numpy as np

from likewise.app.analysis.decoders import Budget, Decoders
from likewise.features.analyse import Analysis, analyse, analyse_all
from likewise.features.decoding.decode import SIDE, Pixels, encode_jpeg
from likewise.features.descriptors.base import ClassicalDescriptor, Descriptor
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS, descriptor_named
from likewise.features.errors import ModelUnavailable, UndecodableImage
from likewise.storage.arrays import Vectors
from likewise.storage.records.vectors import as_stored

Item = TypeVar("Item")
Result = TypeVar("Result")

_FILE_BYTES_IN_FLIGHT = 100_000_000


def is_for_decoders(name: str) -> bool:
    """Whether the decoders compute this descriptor. A network is loaded only once, in this process."""
    return isinstance(DESCRIPTORS.get(name), ClassicalDescriptor) and DESCRIPTORS[name].side == SIDE


class Analyser:
    """Analyses files in decoder processes, and runs the networks in this one."""

    def __init__(self, decoders: int, named: Callable[[str], Descriptor] = descriptor_named) -> None:
        self._named = named
        self.decoders = Decoders(decoders)
        # Two threads a decoder: one reads and stores files while the other waits for it.
        self._threads = ThreadPoolExecutor(2 * decoders, thread_name_prefix="analysis")
        self._look_ahead = 8 * decoders
        # Waits until a file of a given size may be read into memory. A thread holds one at a time.
        self.holding = Budget(_FILE_BYTES_IN_FLIGHT).holding
        # Held by a server while it reads a stretch of a video, so that a decoder stays free for pictures.
        self.long_work = threading.Semaphore(max(decoders - 1, 1))

    def analyse(self, content: bytes, descriptors: Collection[str], **options: Any) -> Analysis:
        """Analyses a file, or raises `UndecodableImage`. A descriptor without its model is left out."""
        networks = list(filterfalse(is_for_decoders, descriptors))
        with_pixels = any(self._named(name).side == SIDE for name in networks)
        wanted = {"descriptors": list(filter(is_for_decoders, descriptors)), "with_pixels": with_pixels}
        analysis = _as_stored(self.decoders.decode(content, work=analyse, **wanted, **options))
        decoded = {} if analysis.pixels is None else {SIDE: analysis.pixels}
        for name in networks:
            with suppress(ModelUnavailable):
                analysis.vectors.update(self._described(content, [name], decoded, options))
        return replace(analysis, pixels=None)

    def analyse_together(self, contents: list[bytes], descriptors: Collection[str]) -> list[Analysis | None]:
        """Analyses small files in one request. For one that gives None, `analyse` tells what is wrong."""
        if len(contents) > 1 and all(map(is_for_decoders, descriptors)):
            with suppress(UndecodableImage, OSError):
                analyses = self.decoders.decode(contents, work=analyse_all, descriptors=list(descriptors))
                return [analysis and _as_stored(analysis) for analysis in analyses]
        return [None] * len(contents)

    def describe(self, content: bytes, descriptors: Collection[str], **options: Any) -> dict[str, Vectors]:
        """Returns the vectors alone, by fingerprint. Raises `UndecodableImage` and `ModelUnavailable`."""
        vectors = self._described(content, list(filterfalse(is_for_decoders, descriptors)), {}, options)
        if names := list(filter(is_for_decoders, descriptors)):
            vectors |= self.analyse(content, names, **options).vectors
        return vectors

    def warm_up(self) -> None:
        """Starts a decoder and loads the compiled kernels in the background, before a user waits for them."""
        self._threads.submit(self.analyse, encode_jpeg(np.zeros((32, 32, 3), np.uint8)), DEFAULT_DESCRIPTORS)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yields results in order. Takes only a few items ahead, so memory stays flat."""
        under_way: deque[Future[Result]] = deque()
        try:
            for item in items:
                under_way.append(self._threads.submit(work, item))
                if len(under_way) >= self._look_ahead:
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()
        finally:
            for future in under_way:
                future.cancel()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self.decoders.close()

    def _described(
        self, content: bytes, names: Collection[str], by_side: dict[int, Pixels], options: dict[str, Any]
    ) -> dict[str, Vectors]:
        """Describes in this process. Each side is decoded on its own, so no vector depends on the others."""
        vectors = {}
        for descriptor in map(self._named, names):
            if descriptor.side not in by_side:
                picture = self.decoders.decode(content, side=descriptor.side, **options)
                by_side[descriptor.side] = picture.pixels
            [vector] = descriptor.describe([by_side[descriptor.side]])
            vectors[descriptor.fingerprint] = as_stored(vector) if descriptor.name in DESCRIPTORS else vector
        return vectors


def _as_stored(analysis: Analysis) -> Analysis:
    return replace(analysis, vectors={key: as_stored(vector) for key, vector in analysis.vectors.items()})
