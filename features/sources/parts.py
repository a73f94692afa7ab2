"""What the readers of videos and documents share: the parts that they yield, and their limits."""

from typing import NamedTuple, TypedDict

from likewise.features.decoding.decode import Picture

MOST_HOURS = 24
MOST_PAGES = 20_000
MOST_PARTS = 100_000
STILL_SIDE = 2_000
"""Of a page as it is rendered, and at most of a frame that is shown or described."""


class Within(TypedDict, total=False):
    """Where a part lies in its file. Libraries store this form."""

    start: float  # of a shot, in seconds
    end: float
    at: float  # the time of the frame that stands for it
    page: int  # counted from 1
    box: list[float]  # of a picture on that page: its left, top, right and bottom edges, in fractions


class Part(NamedTuple):
    """A shot, a page, or a picture on a page."""

    within: Within
    picture: Picture
