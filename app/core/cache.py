"""Answers that take a pass over the library, kept while its images and their labels stay the same."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from likewise.storage.records.revisions import LibraryState

Answer = TypeVar("Answer")

_MOST_KEPT = 16  # the largest are a filter's ids, at 8 bytes an image


class RevisionCache:
    def __init__(self) -> None:
        self._answers: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def get(self, library: LibraryState, key: Hashable) -> Any:
        """None unless it is known."""
        with self._lock:
            if (answer := self._answers.pop((library, key), None)) is not None:
                self._answers[library, key] = answer
            return answer

    def get_or_compute(self, library: LibraryState, key: Hashable, find: Callable[[], Answer]) -> Answer:
        answer: Answer | None = self.get(library, key)
        if answer is None:
            answer = find()
            with self._lock:
                self._answers[library, key] = answer
                for oldest in list(self._answers)[:-_MOST_KEPT]:
                    del self._answers[oldest]
        return answer
