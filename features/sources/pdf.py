"""Renders a PDF's pages as a viewer shows them. PDFium's build has no script engine, and opens no file."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any, BinaryIO

import pypdfium2 as pdfium
from pypdfium2 import raw

from likewise.features.decoding.facts import values
from likewise.features.decoding.facts.values import Facts
from likewise.features.decoding.frames import Frame
from likewise.features.decoding.memory import DecodeRequest, check_pixel_count
from likewise.features.errors import UndecodableImage
from likewise.features.sources.layout import Edges
from likewise.features.sources.parts import STILL_SIDE

_TAIL_BYTES = 262_144  # A download may end in padding, or in the page that it came from.
_IMAGE_BYTES = 4  # a pixel of the largest image on a page, while it is unpacked


class Pdf:
    def __init__(self, file: BinaryIO, request: DecodeRequest) -> None:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        _, end, rest = file.read().rpartition(b"%%EOF")
        has_its_end = end and not re.search(rb"\d obj\b", rest)
        try:
            self._document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise UndecodableImage("the PDF is encrypted. Save a copy without a password") from None
            raise
        # PDFium makes what it can of half a file.
        if not (has_its_end or raw.FPDF_DocumentHasValidCrossReferenceTable(self._document)):
            self.close()
            raise UndecodableImage("the PDF file is cut short")
        self._document.init_forms()  # or what is filled in would not be drawn
        self._request, self.pages = request, len(self._document)
        created = self._document.get_metadata_value("CreationDate").removeprefix("D:")
        self._facts = Facts(taken_at=values.moment(f"{created[:8]} {created[8:14]}"))

    def close(self) -> None:
        self._document.close()

    def page(self, number: int) -> tuple[Frame, list[Edges]]:
        """Renders a page, counted from 1, and gives the boxes of the images that are placed on it."""
        with closing(self._document[number - 1]) as page:
            placed = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
            width, height = max((one.get_px_size() for one in placed), key=_pixels, default=(0, 0))
            check_pixel_count(width, height)
            self._request.afford(_IMAGE_BYTES * (width * height + 3 * STILL_SIDE**2))
            with closing(page.render((STILL_SIDE - 0.001) / max(page.get_size()))) as bitmap:
                image, converter = bitmap.to_pil().copy(), bitmap.get_posconv(page)
                corners = ([converter.to_bitmap(*point) for point in _visible(one)] for one in placed)
                boxes = [_edges(points, image.size) for points in corners if points]
        return Frame(image, image.size, facts=self._facts), boxes


def _pixels(size: tuple[int, int]) -> int:
    return size[0] * size[1]


def _edges(corners: list[tuple[int, int]], size: tuple[int, int]) -> Edges:
    across, down = ([min(max(point[n] / size[n], 0), 1) for point in corners] for n in (0, 1))
    return min(across), min(down), max(across), max(down)


def _visible(image: Any) -> list[tuple[float, float]]:
    """Gives two corners, on the page, of what the frames around an image leave of it. None, if nothing."""
    left, bottom, right, top = image.get_bounds()
    while image:
        for across, down in _clips(image):
            left, bottom = max(left, min(across)), max(bottom, min(down))
            right, top = min(right, max(across)), min(top, max(down))
        if left >= right or bottom >= top:
            return []
        if image := image.container:
            left, bottom, right, top = image.get_matrix().on_rect(left, bottom, right, top)
    return [(left, bottom), (right, top)]


def _clips(placed: Any) -> Iterator[tuple[list[float], list[float]]]:
    """Yields the coordinates of the points of each path that clips an object."""
    clip, x, y = raw.FPDFPageObj_GetClipPath(placed), ctypes.c_float(), ctypes.c_float()
    for path in range(raw.FPDFClipPath_CountPaths(clip)):
        across, down = [], []
        for segment in range(raw.FPDFClipPath_CountPathSegments(clip, path)):
            raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, segment), x, y)
            across.append(x.value)
            down.append(y.value)
        if across:
            yield across, down
