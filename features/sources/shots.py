"""Divides a run of frames into shots, and picks the frame that stands for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from PIL import Image

from likewise.features.sources.change import CUT, HEIGHT, WIDTH, Glimpse

T = TypeVar("T")

LOOK_SIZE = 6 * WIDTH, 6 * HEIGHT
"""Of the frames that `ShotFinder` is shown."""

_LOOKS_A_SECOND = 5
# Shares of a frame that are new: at a cut beyond the look before it, and in a take that has moved on.
_SUDDEN, _DRIFT = 0.3, 0.45
_SAME = 0.15
# In seconds: a gap across which any change is sudden, the shortest shot, and the shortest piece of a take.
_LONG_GAP, _SHORTEST_SHOT, _SHORTEST_PIECE = 0.5, 0.45, 2.0


@dataclass
class Shot(Generic[T]):
    start: float
    end: float
    opening: Glimpse
    follows_a_cut: bool
    # The sharpest frame so far. One that is blurred, fading or dissolving has weaker edges.
    at: float
    frame: T
    glimpse: Glimpse
    sharpness: float

    def takes_in(self, later: "Shot[T]") -> bool:
        """Joins the next shot to this one, unless each has something of its own to show."""
        is_brief = later.end - later.start < (_SHORTEST_SHOT if later.follows_a_cut else _SHORTEST_PIECE / 2)
        if self.glimpse.is_blank or self.end - self.start < _SHORTEST_SHOT:
            if not later.glimpse.is_blank:
                vars(self).update(vars(later), start=self.start)
        elif not (is_brief or later.glimpse.is_blank or later.glimpse.change_since(self.glimpse) < _SAME):
            return False
        self.end = later.end
        return True


class ShotFinder(Generic[T]):
    """Is shown frames in order. One that begins at the start of a shot finds the same shots from there on.

    A shot ends at a cut, or where much of the picture is new since it began.
    """

    def __init__(self, start: float) -> None:
        self._start = start
        self._ended: Shot[T] | None = None  # It waits, since the next may be joined to it.
        self._current: Shot[T] | None = None
        self._last: tuple[float, Glimpse, float] | None = None  # a look's time, its glimpse and its change

    def wants(self, seconds: float) -> bool:
        """Whether the frame at this time is worth a look."""
        return not self._last or int(seconds * _LOOKS_A_SECOND) > int(self._last[0] * _LOOKS_A_SECOND)

    def look(self, seconds: float, frame: T, small: Image.Image) -> Iterator[Shot[T]]:
        """Takes in a frame, with a copy of `LOOK_SIZE`, and yields a shot once that is settled."""
        glimpse, sharpness, shot = Glimpse(small), _sharpness(small), self._current
        change, is_cut = 1.0, True
        if shot and self._last:
            then, before, earlier_change = self._last
            change = glimpse.change_since(before)
            is_sudden = change - earlier_change > _SUDDEN or seconds - then >= _LONG_GAP
            is_cut = change > CUT and is_sudden
            is_due = seconds - shot.start >= _SHORTEST_PIECE
            if is_cut or (is_due and glimpse.change_since(shot.opening) > _DRIFT):
                yield from self._end(seconds)
                shot, change, self._start = None, 1.0, seconds
        self._last = seconds, glimpse, change
        if shot is None:
            self._current = Shot(self._start, seconds, glimpse, is_cut, seconds, frame, glimpse, sharpness)
        elif sharpness > shot.sharpness:
            shot.at, shot.frame, shot.glimpse, shot.sharpness = seconds, frame, glimpse, sharpness

    def finish(self, seconds: float) -> Iterator[Shot[T]]:
        """Yields the last shots of a video that ends at this time."""
        yield from self._end(seconds)
        if self._ended:
            yield self._ended

    def convert(self, change: Callable[[T], T]) -> None:
        """Replaces the frames that it holds, as by something that can be pickled."""
        for shot in filter(None, (self._ended, self._current)):
            shot.frame = change(shot.frame)

    def _end(self, seconds: float) -> Iterator[Shot[T]]:
        if shot := self._current:
            shot.end, self._current = seconds, None
            if not (self._ended and self._ended.takes_in(shot)):
                settled, self._ended = self._ended, shot
                if settled:
                    yield settled


def _sharpness(small: Image.Image) -> float:
    green = np.asarray(small.getchannel("G"), np.float32)
    across, down = np.diff(green, axis=1).ravel(), np.diff(green, axis=0).ravel()
    return float(across @ across + down @ down)
