"""Turns the arguments of `Library` and `Client` into those of a request."""

import io
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, SupportsIndex, TypeAlias

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import ArrayLike, NDArray

from likewise.app.common.drafts import replacing
from likewise.app.common.text import clean
from likewise.app.sdk.errors import InvalidRequest
from likewise.app.sdk.results import Added, Hit, Image, Match
from likewise.storage.errors import StorageError

File: TypeAlias = str | os.PathLike[str]
Picture: TypeAlias = File | bytes | PIL.Image.Image
Named: TypeAlias = SupportsIndex | str | Hit | Image | Added | Match
"""An image: our id, the user's own as text, or a result that has an id."""
Vectors: TypeAlias = Mapping[str, ArrayLike]
Where: TypeAlias = Mapping[str, Any]

PICTURE_TYPES = (str, os.PathLike, bytes, PIL.Image.Image)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


def number_of(given: Any) -> int:
    """Reads one of our ids, from a whole number of any type or from a result."""
    try:
        if 0 <= (number := operator.index(getattr(given, "id", given))) < 2**63:
            return number
    except TypeError:
        pass
    raise InvalidRequest(f"An id is a whole number from 0 up, or a result that has one, not {given!r:.100}.")


def ids_of(named: Iterable[Named]) -> list[int | str]:
    if isinstance(named, str | bytes) or not isinstance(named, Iterable):
        raise InvalidRequest(f"Give a list of images, such as [{named!r:.100}].")
    return [str(one) if isinstance(one, str) else number_of(one) for one in named]


def name_of(given: str) -> str:
    """Checks a name that becomes a part of a route's path."""
    if not isinstance(given, str) or given[:1] in ("", ".") or "/" in given:
        raise InvalidRequest(f"A name is text with no slash and no dot in front, not {given!r:.100}.")
    return clean(given)


def array_of(given: ArrayLike) -> NDArray[Any]:
    """Makes an array of numbers, without a copy if it is one."""
    try:
        if (array := np.asarray(given)).dtype.kind in "fiub":
            return array
    except (TypeError, ValueError):
        sizes = [np.size(np.asarray(row, object)) for row in given] if isinstance(given, list | tuple) else []
        for row in (row for row, size in enumerate(sizes) if size != sizes[0]):
            raise InvalidRequest(
                f"Counted from 0, row {row} has {sizes[row]} numbers, and row 0 has {sizes[0]}."
            ) from None
    raise InvalidRequest("Vectors are plain numbers, in an array or in lists.")


def lists_of(vectors: Vectors | None) -> dict[str, Any] | None:
    if vectors is None:
        return None
    return {
        name: np.atleast_1d(array_of(one).squeeze()).astype(float).tolist() for name, one in vectors.items()
    }


@contextmanager
def opened(path: File) -> Iterator[BinaryIO]:
    try:
        file = Path(path).expanduser().open("rb")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InvalidRequest(f"Cannot read {clean(os.fspath(path))}: {cause}.") from error
    with file:
        yield file


@contextmanager
def written(path: File) -> Iterator[BinaryIO]:
    """Opens a file for writing. It takes its name only when it is whole."""
    if "\0" in os.fspath(path):
        raise InvalidRequest(f"Cannot write {clean(os.fspath(path))}: its name has a null character.")
    try:
        with replacing(Path(path).expanduser()) as file:
            yield file
    except StorageError as error:
        raise InvalidRequest(str(error)) from error


@contextmanager
def file_of(picture: Picture) -> Iterator[BinaryIO]:
    """Opens a picture's bytes. A PIL image becomes a PNG, turned as its EXIF says."""
    if isinstance(picture, PIL.Image.Image):
        upright, content = PIL.ImageOps.exif_transpose(picture), io.BytesIO()
        if upright.mode not in _PNG_MODES:
            upright = upright.convert("RGB")
            upright.info.pop("icc_profile", None)
        upright.save(content, "PNG", compress_level=1)
        yield io.BytesIO(content.getvalue())
    elif isinstance(picture, bytes):
        yield io.BytesIO(picture)
    elif isinstance(picture, str | os.PathLike):
        with opened(picture) as file:
            yield file
    else:
        raise InvalidRequest(f"A picture is a path, bytes or a PIL image, not {type(picture).__name__}.")


def filename_of(picture: Picture) -> str:
    if isinstance(picture, str | os.PathLike):
        return clean(Path(picture).name)
    return "picture" if isinstance(picture, bytes) else "picture.png"
