"""Reads a video or a document in stretches of a few seconds' work. All of this runs in a decoder."""

import io
import os
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from PIL import Image

from likewise.features.analyse import Analysis, analyses_of
from likewise.features.box import Box
from likewise.features.decoding.decode import SIDE, Picture, as_refusals, picture_of
from likewise.features.decoding.frames import Frame
from likewise.features.decoding.memory import MAX_MEMORY, DecodeRequest
from likewise.features.errors import FileUnreadable, UndecodableImage
from likewise.features.sources.change import LOOK_SIZE
from likewise.features.sources.formats import PDF, TIFF, SourceFormat
from likewise.features.sources.layout import Edges, pictures_on
from likewise.features.sources.parts import MOST_PAGES, STILL_SIDE, Part, Within
from likewise.features.sources.shots import Shot, ShotFinder
from likewise.features.sources.video import Video, opened_video

STRETCH_SECONDS = 3.0
_LONGEST_STRETCH = 5  # in stretches: how long it waits for a key frame, at which the next begins cheaply
_MOST_PARTS = 20  # of a stretch
_LONGEST_LIVE_PHOTO = 4  # in seconds. A longer clip is not paired with its photo.


@dataclass(frozen=True)
class Bookmark:
    """Where the next stretch begins."""

    position: float = 0  # a time, or how many pages are read
    finder: ShotFinder[Any] | None = None  # holds the shots that are not settled yet

    @classmethod
    def after(cls, last: Within) -> "Bookmark":
        """Goes on from the last part of a stretch, whose own bookmark is lost."""
        return cls(last["end"] if "end" in last else last["page"])


@dataclass(frozen=True)
class Stretch:
    parts: list[tuple[Within, Analysis]]
    rest: Bookmark | None  # None at the end of the file
    share: float  # of the file that is read


class Document(Protocol):
    pages: int

    def page(self, number: int) -> tuple[Frame, list[Edges]]: ...

    def close(self) -> None: ...


def read_stretch(
    path: Path,
    file_format: SourceFormat,
    bookmark: Bookmark,
    descriptors: Collection[str],
    seconds: float = STRETCH_SECONDS,
    memory: int = MAX_MEMORY,
) -> Stretch:
    """Reads on for about so many seconds, and analyses the parts. Raises `UndecodableImage`."""
    request = DecodeRequest(SIDE, None, memory)
    with _opened(path, file_format) as file:
        read = _shots if file_format.kind == "video" else _pages
        parts, rest, share = read(file, file_format, request, bookmark, seconds)
    analyses = analyses_of([part.picture for part in parts], descriptors) if parts else []
    return Stretch([(part.within, one) for part, one in zip(parts, analyses, strict=True)], rest, share)


def still(path: Path, file_format: SourceFormat, within: Within, memory: int = MAX_MEMORY) -> bytes:
    """Gives one part as a picture's file, which is quick to write and to read. Raises `UndecodableImage`."""
    request = DecodeRequest(STILL_SIDE, None, memory)
    with _opened(path, file_format) as file:
        if file_format.kind == "video":
            with opened_video(file, file_format, request) as video:
                picture = video.picture(next(video.frames(within["at"]))[1])
        else:
            with closing(_document(file, file_format, request)) as document:
                picture = _part_of(document.page(within["page"])[0], within.get("box"), request, file_format)
    Image.fromarray(picture.pixels).save(content := io.BytesIO(), "BMP")
    return content.getvalue()


def has_pages(path: Path, memory: int = MAX_MEMORY) -> bool:
    """Whether a TIFF has several pages. One that cannot be read has none, and is refused as a picture."""
    from likewise.features.sources.tiff import has_several_pages

    with suppress(UndecodableImage), _opened(path, TIFF) as file:
        return has_several_pages(file)
    return False


def _shots(
    file: BinaryIO, file_format: SourceFormat, request: DecodeRequest, bookmark: Bookmark, seconds: float
) -> tuple[list[Part], Bookmark | None, float]:
    finder, parts, began = bookmark.finder or ShotFinder(bookmark.position), list[Part](), time.monotonic()
    with opened_video(file, file_format, request) as video:

        def kept(frame: Any) -> Picture:
            return frame if isinstance(frame, Picture) else video.picture(frame)

        def part(shot: Shot[Any]) -> Part:
            return Part(
                Within(start=shot.start, end=round(shot.end, 3), at=shot.best.at), kept(shot.best.frame)
            )

        has_frames = False
        for at, frame in video.frames(bookmark.position):
            spent = max((time.monotonic() - began) / seconds, len(parts) / _MOST_PARTS)
            is_due = spent >= (1 if frame.key_frame else _LONGEST_STRETCH)
            if is_due and has_frames and not _is_one_shot(video):
                finder.convert(kept)
                return parts, Bookmark(at, finder), min(at / max(video.length, 1), 1)
            has_frames = True
            if finder.wants(at):
                parts += map(part, finder.look(at, frame, video.small(frame, LOOK_SIZE)))
        if not has_frames:
            raise EOFError
        parts += map(part, finder.finish(video.end))
        if _is_one_shot(video):
            middle = parts[len(parts) // 2]
            parts = [Part(middle.within | Within(start=0, end=parts[-1].within["end"]), middle.picture)]
    return parts, None, 1


def _is_one_shot(video: Video) -> bool:
    return video.is_live_photo and 0 < video.length <= _LONGEST_LIVE_PHOTO


def _pages(
    file: BinaryIO, file_format: SourceFormat, request: DecodeRequest, bookmark: Bookmark, seconds: float
) -> tuple[list[Part], Bookmark | None, float]:
    parts, began = list[Part](), time.monotonic()
    with closing(_document(file, file_format, request)) as document:
        if not 0 < document.pages <= MOST_PAGES:
            raise UndecodableImage(f"the document has {document.pages:,} pages; the limit is {MOST_PAGES:,}")
        for number in range(int(bookmark.position) + 1, document.pages + 1):
            frame, placed = document.page(number)
            parts.append(Part(Within(page=number), _part_of(frame, None, request, file_format)))
            upright = _part_of(frame, None, replace(request, side=STILL_SIDE // 3), file_format)
            for edges in pictures_on(Image.fromarray(upright.pixels), placed):
                box = [round(edge, 4) for edge in edges]
                parts.append(Part(Within(page=number, box=box), _part_of(frame, box, request, file_format)))
            del frame  # before the next is drawn
            is_due = time.monotonic() - began >= seconds or len(parts) >= _MOST_PARTS
            if is_due and number < document.pages:
                return parts, Bookmark(number), number / document.pages
    return parts, None, 1


def _document(file: BinaryIO, file_format: SourceFormat, request: DecodeRequest) -> Document:
    # Every decoder process would pay for loading these.
    if file_format == PDF:
        from likewise.features.sources.pdf import Pdf

        return Pdf(file, request)
    from likewise.features.sources.tiff import Tiff

    return Tiff(file, request)


def _part_of(page: Frame, box: list[float] | None, request: DecodeRequest, of: SourceFormat) -> Picture:
    picture = picture_of(page, replace(request, crop=Box(*box) if box else None), of.name, of.media_type)
    left, top, right, bottom = Box(*box or (0, 0, 1, 1)).in_pixels(picture.width, picture.height, None)
    facts = replace(picture.facts, orientation=None)
    return replace(picture, width=right - left, height=bottom - top, facts=facts)


@contextmanager
def _opened(path: Path, file_format: SourceFormat) -> Iterator[BinaryIO]:
    """Opens the one file that may be read, and turns whatever goes wrong with it into a refusal."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise FileUnreadable(error.strerror) from None
    with file, as_refusals(file_format.name), _memory_capped():
        yield file


@contextmanager
def _memory_capped() -> Iterator[None]:
    """Lets this process take no more than any file may. No header tells what a PDF's streams unpack to."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    taken = int(Path("/proc/self/statm").read_text().split()[5]) * os.sysconf("SC_PAGESIZE")
    if before[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (taken + MAX_MEMORY, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
