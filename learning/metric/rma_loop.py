"""RMA's weights as a compiled loop. It stands apart from `rma`, so that small jobs do not import numba."""

from functools import partial
from math import factorial

import numba
import numpy as np

from likewise.learning.types import Floats, Rows

# Plain Python numbers would turn the loop's arithmetic into double precision.
ZERO, QUARTER, HALF, ONE = np.float32(0), np.float32(0.25), np.float32(0.5), np.float32(1)
# The series of exp(x / 32), highest power first.
TAYLOR = tuple(np.float32(1 / (factorial(n) * 32**n)) for n in range(6, -1, -1))


def _weigh(
    to_anchors: Floats,
    ends: Rows,
    table: Floats,
    full_gaussian: bool,
    variance: float,
    sharpness: float,
    most_energy: float,
) -> tuple[Floats, Floats]:
    """Compute what `Step._pulls` does, in one pass over the pairs. Nothing checks the bounds of `ends`.

    `table` is `Step.table`.
    """
    count = to_anchors.shape[1]
    pulls = np.zeros(to_anchors.shape, np.float32)
    total = np.zeros(count, np.float32)
    energies, weights = np.empty(count, np.float32), np.empty(count, np.float32)
    for pair in range(len(ends)):
        first, second = ends[pair, 0], ends[pair, 1]
        step, half_sign, squared_length, least_reach, spread = table[:, pair]
        stretch, per_spread = ONE - variance / spread, QUARTER / spread
        for point in range(count):
            to_first, to_second = max(to_anchors[first, point], ZERO), max(to_anchors[second, point], ZERO)
            squared = min(to_first, to_second)
            if full_gaussian:  # equation 8
                projection = squared_length - abs(to_first - to_second)
                squared -= stretch * min(projection * projection * per_spread, squared)
            energies[point] = min(squared * sharpness, most_energy)
            reach = max((to_first + to_second) * HALF - squared_length * QUARTER, least_reach)
            weights[point] = np.sqrt(reach)
        for point in range(count):
            # Equation 7 as 1 / exp(energy / 32)³², since a call of exp would keep the loop from vectorising.
            growth = ZERO
            for coefficient in TAYLOR:
                growth = growth * energies[point] + coefficient
            for _ in range(5):
                growth *= growth
            weights[point] = step / (growth * weights[point])
            total[point] += weights[point]
        for end in (first, second):
            for point in range(count):
                pulls[end, point] += half_sign * weights[point]
    return pulls, total


_compile = partial(
    numba.njit,
    "(f4[:, ::1], i8[:, ::1], f4[:, ::1], b1, f4, f4, f4)",
    nogil=True,
    error_model="numpy",
    fastmath={"contract", "nnan", "nsz"},
)
try:
    weigh = _compile(cache=True)(_weigh)
except (RuntimeError, OSError):  # numba found no folder for its cache, or the disk is full.
    weigh = _compile()(_weigh)
