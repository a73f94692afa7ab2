"""Runs the makers' own model through PyTorch, where that sees a GPU."""

import importlib.util
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib.metadata import version
from typing import Any

import numpy as np

from likewise.features.descriptors.neural.graph import Floats
from likewise.features.descriptors.neural.lazy import Lazy

_log = logging.getLogger(__name__)
_LARGEST_BATCH = 64


def gpu() -> str | None:
    if not all(importlib.util.find_spec(package) for package in ("torch", "transformers")):
        return None
    if version("torch").endswith("+cpu"):  # Importing it would take seconds, and tell nothing.
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


def on_device(model: Any, device: str) -> Callable[[Floats], Floats]:
    import torch

    model = model.to(device).eval()

    def run(batch: Floats) -> Floats:
        with torch.inference_mode():
            vectors: Floats = model(torch.from_numpy(batch).to(device)).pooler_output.cpu().numpy()
            return vectors

    return Batcher(run)


class Fallback:
    """Runs a network on the GPU until that fails once, and on the CPU from then on.

    PyTorch also sees a GPU that is too old for its kernels, or whose memory another program holds.
    """

    def __init__(
        self, for_gpu: Callable[[], Callable[[Floats], Floats] | None], cpu: Lazy[Callable[[Floats], Floats]]
    ) -> None:
        self._cpu = cpu
        try:
            self._gpu = for_gpu()
        except Exception as error:
            self._leave_gpu(error)
        if self._gpu is None:
            cpu.get()

    def __call__(self, picture: Floats) -> Floats:
        if run := self._gpu:
            try:
                return np.asarray_chkfinite(run(picture))
            except Exception as error:
                self._leave_gpu(error)
        return self._cpu.get()(picture)

    def _leave_gpu(self, error: Exception) -> None:
        self._gpu = None
        _log.warning("The GPU cannot run the model, so the CPU does. %s: %s", type(error).__name__, error)


class Batcher:
    """Batches the pictures that threads bring while the last batch runs. A lone one does not wait."""

    def __init__(self, run: Callable[[Floats], Floats]) -> None:
        self._run = run
        self._waiting: list[tuple[Floats, Future[Floats]]] = []
        self._running = threading.Lock()

    def __call__(self, picture: Floats) -> Floats:
        result = Future[Floats]()
        self._waiting.append((picture, result))
        with self._running:
            while not result.done():
                self._run_batch()
        return result.result()

    def _run_batch(self) -> None:
        batch = self._waiting[:_LARGEST_BATCH]
        del self._waiting[: len(batch)]
        try:
            vectors = self._run(np.stack([picture for picture, _ in batch]))
        except BaseException as error:
            for _, result in batch:
                result.set_exception(error)
        else:
            for (_, result), vector in zip(batch, vectors, strict=True):
                result.set_result(vector)
