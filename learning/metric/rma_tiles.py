"""The arrays and the threads with which the compiled kernel moves many points."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from likewise.learning.metric.rma import (
    LOWEST_EXPONENT,
    SHORTEST,
    Forces,
    Links,
    least_squared_reach,
    step_lengths,
)
from likewise.learning.metric.rma_kernel import BATCH, IN_CACHE, PAIR_COLUMNS, SUMS, kernel
from likewise.learning.metric.rma_lanes import LANES
from likewise.learning.metric.rma_order import close_together
from likewise.learning.types import Arrays, Floats, Rows

# At worst, all the pairs that a point skips would together move it this many mean distances in an iteration,
# and weigh this much. Few lie right at their horizon, so float32's rounding is the larger error.
NEGLIGIBLE = 1e-5
CACHE_LINE = 64
POINTS_TIMES_PAIRS_FOR_A_THREAD = 500_000


class TiledLinks:
    """Anchors and pairs renumbered so that close ones follow each other, which spares the cache."""

    def __init__(self, anchors: Floats, links: Links) -> None:
        # Machine code would read past the arrays of a damaged model.
        if (
            links.ends.shape != (len(links.strength), 2)
            or not np.isin(links.ends, np.arange(len(anchors))).all()
        ):
            raise ValueError("RMA's pairs do not match its anchors.")
        self.links, self.anchor_order = links, close_together(anchors)
        ends = np.sort(np.argsort(self.anchor_order)[links.ends], axis=1)
        self.pair_order = np.argsort(ends[:, 0], kind="stable")
        self.ends = _padded(ends[self.pair_order], 2, np.int64)


class TiledStep:
    """One iteration, laid out for the kernel."""

    def __init__(
        self, anchors: Floats, squared_lengths: Floats, tiled: TiledLinks, forces: Forces, iteration: int
    ) -> None:
        variance, annealing = (forces.sigma * forces.scale) ** 2, forces.decay**iteration
        table = _pair_table(squared_lengths, tiled.links, forces, annealing)
        settings = [-0.5 / (variance * annealing), variance, forces.max_weight or np.inf]
        self._full_gaussian, self._dimensions = forces.full_gaussian, anchors.shape[1]
        padded = _padded(anchors[tiled.anchor_order], -(-self._dimensions // SUMS) * SUMS, np.float32)
        self._arrays: Arrays = {
            "settings": np.array(settings, np.float32),
            "anchors": padded,
            "norms": np.einsum("ij,ij->i", padded, padded),
            "ends": tiled.ends,
            "pairs": _padded(table[tiled.pair_order], PAIR_COLUMNS, np.float32),
        }

    def move(self, points: Floats, order: Rows) -> Floats:
        """`rma_moves.move`, up to rounding. `order` is the `tile_order` of these points, at any iteration."""
        if points.shape[1] != self._dimensions:
            raise ValueError(f"The points have {points.shape[1]} dimensions, and RMA has {self._dimensions}.")
        moved = np.empty(points.shape, np.float32)
        run = partial(self._run, np.ascontiguousarray(points, np.float32), moved)
        tiles = order.reshape(-1, LANES)
        # As many as the matrix products that the kernel replaces would use, so that the same limits apply.
        allowed = min((library.num_threads for library in _blas().lib_controllers), default=1)
        threads = min(allowed, len(order) * len(self._arrays["ends"]) // POINTS_TIMES_PAIRS_FOR_A_THREAD)
        if threads < 2:
            run(order)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, [tiles[n::threads].flatten() for n in range(threads)]))
        return moved

    def _run(self, points: Floats, moved: Floats, order: Rows) -> None:
        (anchors, width), pairs = self._arrays["anchors"].shape, len(self._arrays["ends"])
        kernel(self._full_gaussian)(
            **self._arrays,
            sizes=np.array([len(order), self._dimensions, width, anchors, pairs], np.int64),
            order=order,
            points=points,
            moved=moved,
            near_pairs=np.empty(pairs, np.int64),
            used=np.zeros(2 * anchors, np.int64),  # a mark for each anchor, then a list of the marked
            nearest=np.empty(anchors, np.float32),
            tile=_vectors(width),
            change=_vectors(width),
            distances=_vectors(anchors),
            pulls=_vectors(anchors),
            exponents=_vectors(IN_CACHE),
            weights=_vectors(IN_CACHE),
        )


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _padded(rows: NDArray[Any], width: int, dtype: type) -> NDArray[Any]:
    """Filled up with zeros to whole batches. A pair of zeros has a horizon of 0, and so reaches nothing."""
    padded: NDArray[Any] = np.zeros((len(rows) + -len(rows) % BATCH, width), dtype)
    padded[: len(rows), : rows.shape[1]] = rows
    return padded


def _pair_table(squared_lengths: Floats, links: Links, forces: Forces, annealing: float) -> Floats:
    """A row for each pair. It begins with the horizon: the squared distance from its ends that it reaches."""
    steps = step_lengths(squared_lengths, links, forces, annealing)
    least_reach = least_squared_reach(squared_lengths, forces)
    spread = np.maximum(squared_lengths, (SHORTEST * forces.scale) ** 2)
    variance = (forces.sigma * forces.scale) ** 2
    # A pair moves a point by at most step × Gaussian, and weighs at most that over the least reach.
    effect = steps / np.minimum(np.sqrt(least_reach), forces.scale)
    exponent = np.log(np.clip(effect * (len(steps) / NEGLIGIBLE), 1, np.exp(-LOWEST_EXPONENT)))
    horizon = 2 * annealing * exponent * (np.maximum(spread, variance) if forces.full_gaussian else variance)
    half_sign = np.sign(links.strength)[:, None] / 2
    return np.hstack([horizon, steps, half_sign, squared_lengths, least_reach, spread], dtype=np.float32)


def _vectors(count: int) -> Floats:
    """Zeros, placed so that no vector straddles two cache lines."""
    spare = np.zeros((count + 1) * LANES, np.float32)
    return spare[-spare.ctypes.data % CACHE_LINE // spare.itemsize :][: count * LANES]
