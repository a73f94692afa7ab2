"""Everything that a learner may look at. Images are named by their row in `Evidence.points`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from likewise.learning.types import Doubles, Floats, Rows


@dataclass(frozen=True)
class Block:
    """The columns that one descriptor fills, and its weight before any learning."""

    name: str
    size: int
    weight: float
    joint_components: int = 60  # a joint PCA that includes it keeps at least so many
    is_neural: bool = False
    is_own: bool = False  # the user's vectors
    aspect: str | None = None


@dataclass(frozen=True)
class Judgement:
    """The marks of one search. `shown` lists its results in order, marked or not."""

    query: int
    relevant: tuple[int, ...]
    irrelevant: tuple[int, ...]
    shown: tuple[int, ...] = ()


@dataclass(frozen=True)
class Clicks:
    """The clicks of one search, if any. `chosen` is among `clicked`, and that among `shown`."""

    query: int
    shown: tuple[int, ...]
    clicked: tuple[int, ...]
    chosen: tuple[int, ...] = ()


@dataclass(frozen=True)
class GradedPair:
    """Two images and their similarity, from 0 (dissimilar) to 1 (similar)."""

    a: int
    b: int
    similarity: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """Feedback, and the points that it speaks of.

    `points` (n, sum of block sizes) holds unweighted per-block PCA coordinates of the judged images, the
    uploaded queries (`in_library` False) and a random sample of the rest of the library.
    """

    points: Floats
    blocks: tuple[Block, ...]
    in_library: NDArray[np.bool_]
    library_size: int
    judgements: tuple[Judgement, ...] = ()
    pairs: tuple[GradedPair, ...] = ()
    clicks: tuple[Clicks, ...] = ()
    is_mix_named: bool = False  # whether the user set the blocks' weights

    @property
    def library_rows(self) -> Rows:
        return np.flatnonzero(self.in_library)

    @property
    def shares(self) -> Doubles:
        """The mix that the blocks' weights make."""
        squares = np.square([block.weight for block in self.blocks], dtype=np.float64)
        return squares / float(squares.sum())

    def with_mix(self, mix: Mapping[str, float]) -> Self:
        return replace(self, blocks=tuple(replace(b, weight=mix[b.name] ** 0.5) for b in self.blocks))

    @property
    def is_own(self) -> bool:
        """Whether the user has said by their vectors which images are near, and nothing else has a say."""
        return all(block.is_own for block in self.blocks)

    @property
    def is_neural(self) -> bool:
        return any(block.is_neural for block in self.blocks)
