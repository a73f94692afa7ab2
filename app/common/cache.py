"""Keeps answers that take a pass over the library, while its images and their labels stay the same."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from likewise.storage.records.revisions import LibraryState

Answer = TypeVar("Answer")

_MOST_KEPT = 16  # the largest are a filter's ids, at 8 bytes an image


class RevisionCache:
    def __init__(self) -> None:
        self._answers = OrderedDict[Hashable, Any]()
        self._lock = threading.Lock()

    def get(self, library: LibraryState, key: Hashable) -> Any:
        """Returns the kept answer, or None."""
        with self._lock:
            if (library, key) in self._answers:
                self._answers.move_to_end((library, key))
            return self._answers.get((library, key))

    def get_or_compute(self, library: LibraryState, key: Hashable, find: Callable[[], Answer]) -> Answer:
        answer: Answer | None = self.get(library, key)
        if answer is None:
            answer = find()
            with self._lock:
                self._answers[library, key] = answer
                if len(self._answers) > _MOST_KEPT:
                    self._answers.popitem(last=False)
        return answer
