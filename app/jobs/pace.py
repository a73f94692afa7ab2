"""Estimates how long work will still take."""

from collections import deque

_WINDOW_SECONDS = 30


class Pace:
    """Estimates the time left from how fast what is left has lately shrunk."""

    def __init__(self) -> None:
        self._seen = deque[tuple[float, int]]()

    def seconds_left(self, left: int, moment: float) -> int | None:
        seen = self._seen
        if seen and left > seen[-1][1]:
            seen.clear()
        if not seen or left < seen[-1][1]:
            seen.append((moment, left))
        while len(seen) > 3 and moment - seen[0][0] > _WINDOW_SECONDS:
            seen.popleft()
        # The first stretch may hold the loading of a model, so it is left out.
        if len(seen) < 3:
            return None
        return round(left * (seen[-1][0] - seen[1][0]) / (seen[1][1] - left))
