"""Loads a value once, on first use."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import Generic, TypeVar

from likewise.features.errors import ModelUnavailable, how_to_install
from likewise.features.telemetry import without_telemetry

Model = TypeVar("Model")

_log = logging.getLogger(__name__)
# Without a network, every picture of an import would wait for its own failed download.
_RETRY_SECONDS = 30


class Lazy(Generic[Model]):
    """Loads a model on first use.

    `is_loading` and `failure` tell this process's state without waiting. `name` opens a sentence.
    """

    def __init__(self, load: Callable[[], Model], name: str = "the model") -> None:
        self.is_loading = False
        self.failure: ModelUnavailable | None = None
        self._load, self._name = load, name
        self._model: Model | None = None
        self._retry_at = 0.0
        self._lock = threading.Lock()

    def get(self) -> Model:
        """Returns the model, or raises `ModelUnavailable`, whatever made the loading fail."""
        with self._lock:
            try:
                if self._model is None and time.monotonic() >= self._retry_at:
                    self.is_loading = True
                    self._try_to_load()
            finally:
                self.is_loading = False
            if self._model is None:
                assert self.failure
                raise copy(self.failure)  # One instance would gather the tracebacks of all its callers.
            return self._model

    def load_in_background(self) -> None:
        self.is_loading = self._model is None
        # No daemon: one that is inside ONNX Runtime when Python exits can abort the process.
        ThreadPoolExecutor(1, "model").submit(self.get)  # A failure is kept in `failure`.

    def _try_to_load(self) -> None:
        try:
            with without_telemetry():
                self._model, self.failure = self._load(), None
        except ModelUnavailable as failure:
            self.failure = copy(failure)
        except Exception as error:
            _log.debug("Loading %s failed", self._name, exc_info=True)
            self.failure = ModelUnavailable(
                f"{self._name} cannot be loaded ({type(error).__name__}: {error}). If a package is broken "
                f"or of another version, {how_to_install('neural')}"
            )
        self._retry_at = time.monotonic() + _RETRY_SECONDS
