"""A rectangular part of a picture."""

from dataclasses import dataclass

from PIL.Image import Transpose

from likewise.features.errors import FeatureError

AXIS_SWAPPING_TURNS = (Transpose.ROTATE_90, Transpose.ROTATE_270, Transpose.TRANSPOSE, Transpose.TRANSVERSE)
_REVERSING_COLUMNS = (
    Transpose.FLIP_LEFT_RIGHT,
    Transpose.ROTATE_180,
    Transpose.ROTATE_90,
    Transpose.TRANSVERSE,
)
_REVERSING_ROWS = (
    Transpose.FLIP_TOP_BOTTOM,
    Transpose.ROTATE_180,
    Transpose.ROTATE_270,
    Transpose.TRANSVERSE,
)


@dataclass(frozen=True)
class Box:
    """A rectangle, by its edges as fractions of the picture's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    def __post_init__(self) -> None:
        if not all(0 <= edge <= 1 for edge in (self.left, self.top, self.right, self.bottom)):
            raise FeatureError("the edges of a crop are fractions of the picture, from 0 to 1")
        if self.left >= self.right or self.top >= self.bottom:
            raise FeatureError("the crop is empty: left must be less than right, and top less than bottom")

    def in_pixels(self, width: int, height: int, turn: Transpose | None) -> tuple[int, int, int, int]:
        """Returns a box of at least one pixel, in a picture stored at this size and shown after `turn`."""
        across, down = (self.left, self.right), (self.top, self.bottom)
        if turn in AXIS_SWAPPING_TURNS:
            across, down = down, across
        left, right = _span(across, width, turn in _REVERSING_COLUMNS)
        top, bottom = _span(down, height, turn in _REVERSING_ROWS)
        return left, top, right, bottom


def _span(edges: tuple[float, float], length: int, reversed_: bool) -> tuple[int, int]:
    start = min(round(edges[0] * length), length - 1)
    end = max(round(edges[1] * length), start + 1)
    return (length - end, length - start) if reversed_ else (start, end)
