"""Makes videos and PDFs of photos."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import av
import pypdfium2 as pdfium
from PIL import Image, ImageOps

RATE = 25
PAGE = 595, 842  # A4, in points

Placed = tuple[Image.Image, tuple[float, float, float, float]]
"""A picture, with its left edge, top edge, width and height on a page."""


def photo_at(path: Path) -> Image.Image:
    with Image.open(path) as photo:
        return photo.convert("RGB")


def as_jpeg(picture: Image.Image) -> bytes:
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return content.getvalue()


def moving_over(
    photo: Image.Image, size: tuple[int, int], frames: int, *, zooms: bool = False
) -> Iterator[Image.Image]:
    """Pans over a fifth of a picture's width, or zooms in by as much."""
    width, height = size
    wide = ImageOps.fit(photo, (width * 6 // 5, height * 6 // 5))
    for number in range(frames):
        left, top = (side // 5 * number / frames for side in size)
        if zooms:
            box = left / 2, top / 2, wide.width - left / 2, wide.height - top / 2
            yield wide.resize(size, Image.Resampling.BILINEAR, box)
        else:
            yield wide.crop((int(left), height // 10, int(left) + width, height // 10 + height))


def write_video(path: Path, frames: Iterable[Image.Image], size: tuple[int, int], **options: str) -> None:
    with av.open(path, "w") as container:
        stream: Any = container.add_stream("libx264", RATE, {"preset": "veryfast"} | options)
        stream.width, stream.height = size
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))  # type: ignore[no-untyped-call]
        container.mux(stream.encode())


def write_repeated(path: Path, clip: Path, times: int) -> None:
    """Joins copies of a video, without encoding it again."""
    with av.open(clip) as template, av.open(path, "w") as container:
        own = template.streams.video[0]
        stream = container.add_stream_from_template(own)
        for turn in range(times):
            with av.open(clip) as source:
                for packet in source.demux(video=0):
                    if packet.dts is not None and packet.pts is not None and own.duration:
                        packet.pts += turn * own.duration
                        packet.dts += turn * own.duration
                        packet.stream = stream
                        container.mux(packet)


def typeset(pages: Iterable[Sequence[Placed]], rotation: int = 0) -> bytes:
    """Makes a PDF as a layout program does, in which each picture is an image of its own."""
    with pdfium.PdfDocument.new() as document:
        for placed in pages:
            page = document.new_page(*PAGE)
            for picture, (left, top, width, height) in placed:
                image = pdfium.PdfImage.new(document)
                image.load_jpeg(io.BytesIO(as_jpeg(picture)), inline=True)
                image.set_matrix(pdfium.PdfMatrix(width, 0, 0, height, left, PAGE[1] - top - height))
                page.insert_obj(image)
            page.set_rotation(rotation)
            page.gen_content()
            page.close()
        document.save(content := io.BytesIO())
    return content.getvalue()
