"""Divides a run of frames into shots, and picks the frame that stands for each."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from likewise.features.decoding.decode import Pixels
from likewise.features.sources.change import CUT, Glimpse

T = TypeVar("T")

_LOOKS_A_SECOND = 4
# Shares of a frame that are new: at a cut beyond the look before it, and in a take that has moved on.
_SUDDEN, _DRIFT = 0.3, 0.45
_SAME = 0.15
_SHARP = 0.7  # of another frame's edges: with less, a frame is plainly the weaker
_TRANSITION = 1.0  # seconds that a fade or a dissolve usually takes
# In seconds: a gap across which any change is sudden, the shortest shot, and the shortest piece of a take.
_LONG_GAP, _SHORTEST_SHOT, _SHORTEST_PIECE = 0.5, 0.45, 2.0


@dataclass
class Look(Generic[T]):
    at: float
    frame: T
    glimpse: Glimpse
    sharpness: float  # A frame that is blurred, fading or dissolving has weaker edges.


@dataclass
class Shot(Generic[T]):
    start: float
    end: float
    follows_a_cut: bool
    opening: Look[T]  # what later frames are compared with
    best: Look[T]  # the sharpest
    middle: Look[T] | None = None  # the sharpest since the picture began to move on, and before it was far
    # The latest looks, with their drift. They count only once it is clear that no dissolve has begun there.
    recent: deque[tuple[Look[T], float]] = field(default_factory=deque)

    def add(self, look: Look[T], drift: float) -> None:
        if look.at - self.start < _TRANSITION and look.sharpness * _SHARP > self.opening.sharpness:
            self.opening = look  # It is fading in.
        self.recent.append((look, drift))
        while look.at - self.recent[0][0].at >= _TRANSITION / 2:
            settled, its_drift = self.recent.popleft()
            self.best = _sharper(self.best, settled)
            if _SAME < its_drift < _DRIFT:
                self.middle = _sharper(self.middle or settled, settled)

    def takes_in(self, later: "Shot[T]") -> bool:
        """Joins the next shot to this one, unless each has something of its own to show."""
        own, other = self.best.glimpse, later.best.glimpse
        is_brief = later.end - later.start < (_SHORTEST_SHOT if later.follows_a_cut else _SHORTEST_PIECE / 2)
        if own.is_blank or self.end - self.start < _SHORTEST_SHOT:
            self.best = self.best if other.is_blank else later.best
        elif is_brief or other.is_blank:
            pass
        elif other.change_since(own) < _SAME:
            self.best = _sharper(self.best, later.best)
        else:
            return False
        self.end = later.end
        return True


class ShotFinder(Generic[T]):
    """Is shown frames in order, from the start of a video or of one of its shots.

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

    def look(self, seconds: float, frame: T, small: Pixels) -> Iterator[Shot[T]]:
        """Takes in a frame, with a copy of `LOOK_SIZE`, and yields a shot once that is settled."""
        look, shot = Look(seconds, frame, glimpse := Glimpse(small), _sharpness(small)), self._current
        change, is_cut = 1.0, True
        if shot and self._last:
            then, before, earlier_change = self._last
            drift = glimpse.change_since(shot.opening.glimpse)
            change = glimpse.change_since(before) if drift > _SUDDEN else 0  # which saves half the work
            is_cut = change > CUT and (change - earlier_change > _SUDDEN or seconds - then >= _LONG_GAP)
            if is_cut or (drift > _DRIFT and seconds - shot.start >= _SHORTEST_PIECE):
                # Frames from the ends of two pieces of a pan would be twins, or miss what lies between.
                if not is_cut and shot.middle and shot.middle.sharpness > _SHARP * shot.best.sharpness:
                    shot.best = shot.middle
                yield from self._end(seconds)
                shot, change, self._start = None, 1.0, seconds
            else:
                shot.add(look, drift)
        self._current = shot or Shot(self._start, seconds, is_cut, look, look)
        self._last = seconds, glimpse, change

    def finish(self, seconds: float) -> Iterator[Shot[T]]:
        """Yields the last shots of a video that ends at this time."""
        yield from self._end(seconds)
        if self._ended:
            yield self._ended

    def convert(self, change: Callable[[T], T]) -> None:
        """Replaces the frames that it holds, as by something that can be pickled."""
        for shot in filter(None, (self._ended, self._current)):
            for look in filter(
                None, (shot.opening, shot.best, shot.middle, *(one for one, _ in shot.recent))
            ):
                look.frame = change(look.frame)

    def _end(self, seconds: float) -> Iterator[Shot[T]]:
        if shot := self._current:
            shot.end, self._current = seconds, None
            shot.opening, shot.middle, shot.recent = shot.best, None, deque()  # which frees their frames
            if not (self._ended and self._ended.takes_in(shot)):
                settled, self._ended = self._ended, shot
                if settled:
                    yield settled


def _sharper(a: Look[T], b: Look[T]) -> Look[T]:
    return b if b.sharpness > a.sharpness else a


def _sharpness(small: Pixels) -> float:
    green, width = small[..., 1].astype(np.float32).ravel(), small.shape[1]
    across, down = green[1:] - green[:-1], green[width:] - green[:-width]
    across[width - 1 :: width] = 0  # from one row's end to the next one's start
    return float(across @ across + down @ down)
