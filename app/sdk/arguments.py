"""Turns the arguments of `Library` and `Client` into those of a request."""

import io
import operator
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Protocol, SupportsIndex, TypeAlias, TypeVar, cast
from urllib.parse import quote

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from likewise.app.common.drafts import replacing
from likewise.app.common.text import clean, counted
from likewise.app.sdk.errors import InvalidRequest
from likewise.storage.errors import StorageError


class HasId(Protocol):
    @property
    def id(self) -> int | None: ...


File: TypeAlias = str | os.PathLike[str]
Picture: TypeAlias = File | bytes | BinaryIO | PIL.Image.Image
Named: TypeAlias = SupportsIndex | str | HasId
"""An image: our id, the user's own as text, or a result that has an id."""
Vectors: TypeAlias = Mapping[str, ArrayLike]
Aspects: TypeAlias = str | Mapping[str, float]
Where: TypeAlias = Mapping[str, Any]
Numbered: TypeAlias = SupportsIndex | HasId
Edges: TypeAlias = tuple[float, float, float, float]
"""A box: its left, top, right and bottom, as shares from 0 to 1."""

Item = TypeVar("Item")

PICTURE_TYPES = (str, os.PathLike, bytes, io.IOBase, PIL.Image.Image)
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


def number_of(given: Any) -> int:
    """Reads one of our ids, from a whole number of any type or from a result."""
    try:
        if 0 <= (number := operator.index(getattr(given, "id", given))) < 2**63:
            return number
    except TypeError:
        pass
    raise InvalidRequest(f"An id is a whole number from 0 up, or a result that has one, not {given!r:.100}.")


def list_of(named: Iterable[Item]) -> list[Item]:
    if isinstance(named, str | bytes | BaseModel) or not isinstance(named, Iterable):
        raise InvalidRequest(f"Give a list of images, such as [{getattr(named, 'id', named)!r:.100}].")
    return list(named)


def ids_of(named: Iterable[Named]) -> list[int | str]:
    return [str(one) if isinstance(one, str) else number_of(one) for one in list_of(named)]


def box_of(edges: Edges) -> dict[str, float]:
    try:
        return dict(zip(("left", "top", "right", "bottom"), map(float, edges), strict=True))
    except (TypeError, ValueError):
        raise InvalidRequest(f"A crop or a box is left, top, right and bottom, not {edges!r:.100}.") from None


def pair_of(pair: tuple[Named, Named, float]) -> dict[str, Any]:
    try:
        *images, similarity = pair
        return dict(zip("ab", ids_of(images), strict=True), similarity=float(similarity))
    except (TypeError, ValueError):
        raise InvalidRequest(f"A pair is two images and a number from 0 to 1, not {pair!r:.100}.") from None


def fields_of(count: int, **columns: Iterable[Any] | None) -> list[dict[str, Any]]:
    """Turns lists with a value for each of `count` pictures into each picture's fields."""
    fields: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, column in columns.items():
        if column is None:
            continue
        if len(values := [column] if isinstance(column, str | Mapping) else list(column)) != count:
            raise InvalidRequest(
                f"Give one `{name}` for each of {counted(count, 'picture')}, not {len(values)}."
            )
        kind, wanted = (Mapping, "a dict") if name == "metadata" else (str, "text")
        for own, value in zip(fields, values, strict=True):
            if value is not None and not isinstance(value, kind):
                raise InvalidRequest(f"`{name}` must be {wanted}, not {value!r:.100}.")
            if value:
                own[name] = str(value) if isinstance(value, str) else dict(value)
    return fields


def name_of(given: str) -> str:
    """Checks the name of a lens or a descriptor."""
    if not isinstance(given, str) or given[:1] in ("", ".") or "/" in given:
        raise InvalidRequest(f"A name is text with no slash and no dot in front, not {given!r:.100}.")
    return clean(given)


def part(name: str) -> str:
    """Writes a name as a part of a route's path."""
    return quote(name_of(name), safe="")


def texts(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def filter_of(where: Where | None, kind: str | Iterable[str], source: Numbered | None) -> dict[str, Any]:
    """Gives the fields of a filter, without those that ask for nothing."""
    fields = {"where": where and dict(where), "kind": texts(kind)}
    asked: dict[str, Any] = {name: value for name, value in fields.items() if value}
    # A result may be any image of its file.
    return (
        asked if source is None else asked | {"source": number_of(getattr(source, "source", None) or source)}
    )


def weights_of(aspects: Aspects | None) -> dict[str, float] | None:
    """Reads the weights of aspects. A name alone has all the weight."""
    if aspects is None:
        return None
    try:
        return {aspects: 1} if isinstance(aspects, str) else {k: float(v) for k, v in aspects.items()}
    except (AttributeError, TypeError, ValueError):
        example = '{"colour": 2, "shape": 1}'
        raise InvalidRequest(
            f"`aspects` is a name, or weights such as {example}, not {aspects!r:.100}."
        ) from None


def suffix_of(file: File, *allowed: str) -> str:
    if (suffix := Path(file).suffix[1:].lower()) not in allowed:
        raise InvalidRequest(f"Name a file that ends in .{' or .'.join(allowed)}.")
    return suffix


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
        upright, png = PIL.ImageOps.exif_transpose(picture), io.BytesIO()
        if upright.mode not in _PNG_MODES:
            upright = upright.convert("RGB")
            upright.info.pop("icc_profile", None)
        upright.save(png, "PNG", compress_level=1)
        yield io.BytesIO(png.getvalue())
    elif _is_a_whole_file(picture):  # A video may not fit in memory.
        yield cast("BinaryIO", picture)
    elif isinstance(content := picture.read() if isinstance(picture, io.IOBase) else picture, bytes):
        yield io.BytesIO(content)
    elif isinstance(picture, str | os.PathLike):
        with opened(picture) as file:
            yield file
    else:
        raise InvalidRequest(
            f"A picture is a path, bytes, a binary file or a PIL image, not {type(picture).__name__}."
        )


def _is_a_whole_file(picture: Any) -> bool:
    """Other streams, such as gzip's, may report the size of another file than they yield."""
    is_plain = type(picture) in (io.BufferedReader, io.BufferedRandom, io.FileIO)
    return is_plain and picture.seekable() and not picture.tell()


def is_source(file: BinaryIO) -> bool:
    """Whether a file seems to be a video or a document."""
    from likewise.features.sources.formats import source_format_of  # It loads the decoders.

    return source_format_of(file) is not None


def modified_of(picture: Picture) -> str | None:
    """Gives the Unix time at which a picture's file was last changed, if it has a file."""
    with suppress(OSError, ValueError):
        if isinstance(picture, str | os.PathLike):
            return str(Path(picture).expanduser().stat().st_mtime)
        if isinstance(picture, io.IOBase):
            return str(os.fstat(picture.fileno()).st_mtime)
    return None


def by_directory(pictures: Sequence[Picture]) -> list[tuple[list[int], bool]]:
    """Parts the pictures' positions into those of each directory that has sidecars, and all others."""
    paths = {n: Path(one) for n, one in enumerate(pictures) if isinstance(one, str | os.PathLike)}
    with_sidecars = {path.parent for path in paths.values() if path.suffix.lower() in (".xmp", ".json")}
    parts = defaultdict[Path | None, list[int]](list)
    for n in range(len(pictures)):
        parts[paths[n].parent if n in paths and paths[n].parent in with_sidecars else None].append(n)
    return [(positions, directory is not None) for directory, positions in parts.items()]


def filename_of(picture: Picture) -> str:
    if isinstance(picture, str | os.PathLike):
        return clean(Path(picture).name)
    return "picture.png" if isinstance(picture, PIL.Image.Image) else "picture"
