"""Reads the pages of a TIFF, one at a time."""

from itertools import islice
from typing import Any, BinaryIO

import tifffile

from likewise.features.decoding.frames import Frame
from likewise.features.decoding.memory import DecodeRequest
from likewise.features.decoding.readers.tiff import read_tiff_page
from likewise.features.sources.layout import Edges
from likewise.features.sources.parts import MOST_PAGES

_SENSOR_LAYOUTS = (32803, 34892)
_THUMBNAIL_SIDE = 256


class Tiff:
    def __init__(self, file: BinaryIO, request: DecodeRequest) -> None:
        self._file, self._request = file, request
        file.seek(0)
        with tifffile.TiffFile(file) as tiff:
            self._directories = _pages_of(tiff, 2 * MOST_PAGES)
            # tifffile stops without a word at a directory that lies beyond the end.
            file.seek(tiff.pages.next_page_offset or 0)
            if len(self._directories) <= MOST_PAGES and any(file.read(tiff.tiff.offsetsize)):
                raise EOFError
        self.pages = len(self._directories)

    def close(self) -> None:
        """Does nothing: the file is the caller's."""

    def page(self, number: int) -> tuple[Frame, list[Edges]]:
        return read_tiff_page(self._file, self._directories[number - 1], self._request), []


def has_several_pages(file: BinaryIO) -> bool:
    with tifffile.TiffFile(file) as tiff:
        first = tiff.pages.first
        is_raw = first.is_dng or first.photometric in _SENSOR_LAYOUTS
        return not is_raw and len(_pages_of(tiff, 100)) > 1


def _pages_of(tiff: tifffile.TiffFile, most: int) -> list[int]:
    """Numbers the directories that are pages, and no masks, previews or levels of a pyramid."""
    numbers, first = list[int](), None
    pages: Any = islice(tiff.pages, most)
    for number, found in enumerate(pages):
        page = found.aspage()
        if not (page.is_reduced or page.is_mask or (first and _is_smaller_copy(page, first))):
            numbers.append(number)
            first = first or page
    return numbers


def _is_smaller_copy(page: Any, first: Any) -> bool:
    """Whether it is such a copy, which not every writer marks."""
    is_small = page.is_tiled or max(page.imagewidth, page.imagelength) <= _THUMBNAIL_SIDE
    return bool((is_small or first.is_tiled) and 2 * page.imagewidth <= first.imagewidth + 1)
