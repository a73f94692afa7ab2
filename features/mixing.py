"""The inner loops of resizing: weighted sums of neighbours, in fixed point."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from likewise.features.compilation import channel_kernel, kernel

Samples: TypeAlias = NDArray[np.uint8]
Integers: TypeAlias = NDArray[np.int32]

FRACTION_BITS = 22
COLOUR_TAPS = 4  # fixed, so that the loop over them vanishes


@kernel
def drop_padding(padded: Samples, count: int, pixels: Samples) -> None:
    for index in range(count):
        for channel in range(3):
            pixels[3 * index + channel] = padded[4 * index + channel]


@channel_kernel
def mix_columns(
    samples: Samples,
    height: int,
    width: int,
    firsts: Integers,
    weights: Integers,
    columns: int,
    mixed: Samples,
) -> None:
    # The fourth channel is of no use, but lets the four be one vector.
    for y in range(height):
        for x in range(columns):
            at = 4 * (y * width + firsts[x])
            red = green = blue = fourth = 1 << (FRACTION_BITS - 1)
            for tap in range(COLOUR_TAPS):
                weight = weights[COLOUR_TAPS * x + tap]
                red += samples[at + 4 * tap] * weight
                green += samples[at + 4 * tap + 1] * weight
                blue += samples[at + 4 * tap + 2] * weight
                fourth += samples[at + 4 * tap + 3] * weight
            target = 4 * (y * columns + x)
            mixed[target] = red >> FRACTION_BITS
            mixed[target + 1] = green >> FRACTION_BITS
            mixed[target + 2] = blue >> FRACTION_BITS
            mixed[target + 3] = fourth >> FRACTION_BITS


@kernel
def mix_rows(
    samples: Samples,
    length: int,
    firsts: Integers,
    weights: Integers,
    rows: int,
    taps: int,
    sums: Integers,
    mixed: Samples,
) -> None:
    for row in range(rows):
        if 2 <= taps <= 4:  # The usual case needs no sums in memory. Spare taps repeat a row, at no weight.
            at, first = row * taps, firsts[row] * length
            second, third, last = first + length, first + (taps > 2) * 2 * length, first + (taps - 1) * length
            a, b = weights[at], weights[at + 1]
            c, d = weights[at + 2] if taps > 2 else 0, weights[at + 3] if taps > 3 else 0
            for x in range(length):
                total = samples[first + x] * a + samples[second + x] * b
                total += samples[third + x] * c + samples[last + x] * d
                mixed[row * length + x] = (total + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS
            continue
        for x in range(length):
            sums[x] = 1 << (FRACTION_BITS - 1)
        for tap in range(taps):
            weight, source = weights[row * taps + tap], (firsts[row] + tap) * length
            if weight:
                for x in range(length):
                    sums[x] += samples[source + x] * weight
        for x in range(length):
            mixed[row * length + x] = sums[x] >> FRACTION_BITS
