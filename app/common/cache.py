"""Keeps costly answers under the revision that they are of, such as the library's state."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Answer = TypeVar("Answer")

_MOST_KEPT = 16  # the largest are a filter's ids, at 8 bytes an image


class RevisionCache:
    def __init__(self) -> None:
        self._answers = OrderedDict[Hashable, Any]()
        self._lock = threading.Lock()

    def get(self, revision: Hashable, key: Hashable) -> Any:
        """Returns the kept answer, or None."""
        with self._lock:
            if (revision, key) in self._answers:
                self._answers.move_to_end((revision, key))
            return self._answers.get((revision, key))

    def get_or_compute(self, revision: Hashable, key: Hashable, find: Callable[[], Answer]) -> Answer:
        answer: Answer | None = self.get(revision, key)
        if answer is None:
            answer = find()
            with self._lock:
                self._answers[revision, key] = answer
                if len(self._answers) > _MOST_KEPT:
                    self._answers.popitem(last=False)
        return answer
