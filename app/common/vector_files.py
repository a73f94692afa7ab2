"""Reads the user's vectors, from arrays and from .npy files, and finds the rows that cannot be stored."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from likewise.app.common import limits
from likewise.app.common.csv_files import EmptyTable, NoHeader, Table, read_table
from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.features.descriptors.own import LARGEST_SIZE, LARGEST_VALUE

_NUMBERS_AT_ONCE = 2_000_000
_MOST_ROWS_AT_ONCE = 5_000
_FEWEST_TO_COMPARE, _MOST_COMPARED = 20, 500  # Fewer rows may be copies of one picture.
_MOST_BLUR = 0.05
_BLURRED = "differs from the next rows only beyond the 7 digits that are kept, so subtract their mean"


@dataclass(frozen=True)
class Matrix:
    """Rows of numbers that may not fit in memory."""

    count: int
    size: int
    read: Callable[[slice], NDArray[Any]]

    @classmethod
    def of_array(cls, array: NDArray[Any]) -> Self:
        _check_kind(array.shape, array.dtype)
        return cls(len(array), array.shape[1], array.__getitem__)

    @classmethod
    def of_npy(cls, file: BinaryIO) -> Self:
        """Reads from a file on disk, which must stay open."""
        try:
            file.seek(0)
            is_short = np.lib.format.read_magic(file) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
            shape, by_column, kind = read(file)
        except Exception as error:  # Its parser of Python literals lets several kinds through.
            raise InvalidRequest("The file is no .npy file. Save one matrix with numpy.save.") from error
        _check_kind(shape, kind)
        start = file.tell()
        if file.seek(0, os.SEEK_END) < start + shape[0] * shape[1] * kind.itemsize:
            raise InvalidRequest(f"The .npy file is cut short: it should hold {shape[0]:,} rows.")

        def rows(which: slice) -> NDArray[Any]:
            # Mapped anew for each piece, so that the pages which were read are given back.
            return np.array(np.memmap(file, kind, "r", start, shape, "F" if by_column else "C")[which])

        return cls(shape[0], shape[1], rows)

    def pieces(self) -> Iterator[tuple[slice, NDArray[Any]]]:
        step = min(_NUMBERS_AT_ONCE // self.size, _MOST_ROWS_AT_ONCE)
        for start in range(0, self.count, step):
            yield slice(start, start + step), self.read(slice(start, start + step))

    def faults(self) -> Iterator[tuple[int, str]]:
        """Yields the rows that cannot be stored, each with what is wrong."""
        for rows, piece in self.pieces():
            peaks = np.abs(piece, dtype=np.float64).max(axis=1)
            for row in np.flatnonzero(~(peaks <= LARGEST_VALUE)).tolist():
                is_finite = np.isfinite(peaks[row])
                too_large = f"has a value of size {peaks[row]:g}, and the most is {LARGEST_VALUE:g}"
                yield rows.start + row, too_large if is_finite else "holds NaN or infinity"
            if (peaks <= LARGEST_VALUE).all() and _is_blurred_by_rounding(piece):
                yield rows.start, _BLURRED


def table_of_rows(file: BinaryIO, columns: Sequence[str], encoding: str | None = None) -> Table:
    """Reads the CSV that names a matrix's rows by one of these columns."""
    if len(content := file.read(limits.FEED_BYTES + 1)) > limits.FEED_BYTES:
        raise TooLarge(f"The table of rows is larger than {limits.FEED_BYTES // 10**6} MB.")
    try:
        return read_table(content, columns[:1], encoding, [[column] for column in columns[1:]])
    except (EmptyTable, NoHeader):
        named = " or ".join(f"`{column}`" for column in columns)
        raise InvalidRequest(f"The table of rows needs a header with the column {named}.") from None


def _is_blurred_by_rounding(rows: NDArray[Any]) -> bool:
    """Whether single precision would lose much of what these rows differ in."""
    if len(rows) < _FEWEST_TO_COMPARE or np.can_cast(rows.dtype, np.float32):
        return False
    given = rows[:_MOST_COMPARED].astype(np.float64)
    differences, errors = (part - part[0] for part in (given, given - given.astype(np.float32)))
    return bool(np.linalg.norm(errors) > _MOST_BLUR * np.linalg.norm(differences))


def _check_kind(shape: tuple[int, ...], kind: np.dtype[Any]) -> None:
    if kind.kind not in "fiub" or kind.itemsize > 8:
        raise InvalidRequest(f"Vectors are plain numbers, and these are of the type {kind}.")
    if len(shape) != 2 or shape[0] < 0 or not 0 < shape[1] <= LARGEST_SIZE:
        raise InvalidRequest(
            f"Vectors are a matrix with a row for each image and 1 to {LARGEST_SIZE:,} columns, "
            f"and these have the shape {shape}."
        )
