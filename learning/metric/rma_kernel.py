"""One iteration of RMA as machine code, for a tile of 16 points at a time: one point in each lane.

`rma_moves` has the same equations in numpy, and `rma_tiles` prepares the arrays.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial

from likewise.learning.metric.rma import LOWEST_EXPONENT
from likewise.learning.metric.rma_compiler import Compiled
from likewise.learning.metric.rma_lanes import FLOAT, INTEGER, LANES, VECTOR, Memory, Value, loop

SUMS = 6  # of a matrix product at once: they take 12 of the 16 registers of AVX2
BATCH = 12  # anchors and pairs are padded to a multiple of this, which is one of `SUMS`
IN_CACHE = 48
PAIR_COLUMNS = 6
KINDS = (
    dict.fromkeys(["sizes", "order", "ends", "near_pairs", "used"], INTEGER)
    | dict.fromkeys(["settings", "points", "moved", "anchors", "norms", "pairs", "nearest"], FLOAT)
    | dict.fromkeys(["tile", "change", "distances", "pulls", "exponents", "weights"], VECTOR)
)


@cache
def kernel(full_gaussian: bool) -> Compiled:
    return Compiled(partial(_write, full_gaussian), KINDS)


def _write(full_gaussian: bool, arrays: Mapping[str, Memory]) -> None:
    # `width` is the dimensions, padded with zeros to a multiple of `SUMS`.
    count, dimensions, width, anchors, pairs = (arrays["sizes"][n] for n in range(5))
    max_weight = arrays["settings"][2]
    tile, change, zero = arrays["tile"], arrays["change"], Value(count.code, VECTOR(None))
    lanes = Value(count.code, INTEGER(LANES))
    with loop(count, LANES) as start:
        with loop(lanes) as lane:
            point = arrays["points"].from_(arrays["order"][start + lane] * dimensions)
            with loop(dimensions) as axis:
                tile.from_(axis, FLOAT)[lane] = point[axis]
        _measure(arrays, dimensions, width, anchors, zero)
        near = _list_if(partial(_is_near, arrays), pairs, arrays["near_pairs"])
        total, signed = _weigh(arrays, near, full_gaussian, zero)
        with loop(width) as axis:
            change[axis] = zero - signed * tile[axis]
        _add_pulls(arrays, width, anchors, zero)
        excess = (total / max_weight).at_least(1)
        with loop(dimensions) as axis:
            change[axis] = tile[axis] + change[axis] / excess
        with loop(lanes) as lane:
            point = arrays["moved"].from_(arrays["order"][start + lane] * dimensions)
            with loop(dimensions) as axis:
                point[axis] = change.from_(axis, FLOAT)[lane]


def _measure(
    arrays: Mapping[str, Memory], dimensions: Value, width: Value, anchors: Value, zero: Value
) -> None:
    """Squared `distances` from each anchor to the tile's points, and the `nearest` of them."""
    tile, norms = arrays["tile"], Memory.variable(zero)
    with loop(dimensions) as axis:
        norms[0] += tile[axis] * tile[axis]
    with loop(anchors, SUMS) as first:
        rows = [arrays["anchors"].from_((first + n) * width) for n in range(SUMS)]
        sums = [Memory.variable(zero) for _ in rows]
        with loop(width, 2) as axis:
            for offset in range(2):
                coordinates = tile.from_(axis)[offset]
                for row, product in zip(rows, sums, strict=True):
                    product[0] += coordinates * row.from_(axis)[offset]
        for n, product in enumerate(sums):
            squared = (product[0] * -2 + arrays["norms"][first + n] + norms[0]).at_least(0)
            arrays["distances"][first + n] = squared
            arrays["nearest"][first + n] = squared.lowest_lane()


def _list_if(holds: Callable[[Value], Value], count: Value, into: Memory) -> Value:
    """List the numbers below `count` for which `holds` gives 1, not 0, and return how many there are."""
    found = Memory.variable(count * 0)
    with loop(count, BATCH) as first:
        # No branch to mispredict, and loads first: they may have to wait for the address of an earlier store.
        answers = [holds(first + n) for n in range(BATCH)]
        for n, answer in enumerate(answers):
            into[found[0]] = first + n
            found[0] += answer
    return found[0]


def _is_near(arrays: Mapping[str, Memory], pair: Value) -> Value:
    first, second = (arrays["nearest"][arrays["ends"][pair * 2 + n]] for n in range(2))
    return first.at_most(second).if_below(arrays["pairs"][pair * PAIR_COLUMNS], pair * 0 + 1, 0)


def _weigh(
    arrays: Mapping[str, Memory], count: Value, full_gaussian: bool, zero: Value
) -> tuple[Value, Value]:
    """Hand the weights to the anchors as `pulls`. Returns their sum for each point, plain and signed."""
    sharpness, variance = arrays["settings"][0], arrays["settings"][1]
    total, signed = Memory.variable(zero), Memory.variable(zero)
    exponents, weights = arrays["exponents"], arrays["weights"]

    def pair_at(place: Value) -> tuple[list[Value], Memory]:
        pair = arrays["near_pairs"][place]
        return [arrays["ends"][pair * 2 + n] for n in range(2)], arrays["pairs"].from_(pair * PAIR_COLUMNS)

    # Three short loops, since the processor overlaps their rounds better than those of a long one.
    with loop(count, IN_CACHE) as start:
        size = (count - start).at_most(IN_CACHE)
        with loop(size) as place:
            ends, row = pair_at(start + place)
            horizon, step, _, squared_length, least_reach, spread = (row[n] for n in range(PAIR_COLUMNS))
            to_first, to_second = (arrays["distances"][end] for end in ends)
            squared = nearer = to_first.at_most(to_second)
            if full_gaussian:
                projection = to_first.at_least(to_second) - nearer - squared_length
                along = (projection * projection / (spread * 4)).at_most(nearer)
                squared = nearer + along * (variance / spread - 1)
            exponents[place] = (squared * sharpness).at_least(LOWEST_EXPONENT)
            reach = ((to_first + to_second) * 0.5 - squared_length * 0.25).at_least(least_reach).sqrt()
            # Each lane keeps to the horizon, so that the tile's other points change no bit of its result.
            weights[place] = nearer.if_below(horizon, Value(step.code, reach.like(step)), 0) / reach
        with loop(size) as place:
            weights[place] *= exponents[place].exp()
        with loop(size) as place:
            ends, row = pair_at(start + place)
            pull = weights[place] * row[2]
            total[0] += weights[place]
            signed[0] += pull
            for end in ends:
                arrays["pulls"][end] += pull
                arrays["used"][end] = count
    return total[0], signed[0] * 2


def _add_pulls(arrays: Mapping[str, Memory], width: Value, anchors: Value, zero: Value) -> None:
    """Add pulls × anchors to `change`, and leave `pulls` and `used` at zero for the next tile."""
    used, pulls, change = arrays["used"], arrays["pulls"], arrays["change"]
    listed = used.from_(anchors)
    count = _list_if(lambda anchor: used[anchor].at_most(1), anchors, listed)
    with loop(count, IN_CACHE) as start:
        stop = (start + IN_CACHE).at_most(count)
        with loop(width, SUMS) as axis:
            sums = [Memory.variable(change[axis + n]) for n in range(SUMS)]
            columns = arrays["anchors"].from_(axis)
            with loop(stop, start=start) as place:
                anchor = listed[place]
                pull, row = pulls[anchor], columns.from_(anchor * width)
                for n, product in enumerate(sums):
                    product[0] += pull * row[n]
            for n, product in enumerate(sums):
                change[axis + n] = product[0]
        with loop(stop, start=start) as place:
            anchor = listed[place]
            pulls[anchor], used[anchor] = zero, count * 0
