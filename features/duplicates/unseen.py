"""Names what a file holds that no picture of it shows: sensor data, layers, further bands, a video."""

import hashlib
import io
import re
import struct
from collections.abc import Callable
from typing import Any

from PIL.JpegImagePlugin import JpegImageFile

from likewise.features.decoding.formats import format_of
from likewise.features.decoding.memory import DecodeRequest
from likewise.features.decoding.readers.jxl import may_be_animated
from likewise.features.errors import optional_module

_VIDEO = re.compile(rb"\0\0\0[\x10-\x40]ftyp(mp4|iso|avc1|qt  )")
_SEQUENCE = re.compile(rb"(?:....){4,15}(msf1|hev[cxms])|....ftyp(msf1|hev[cxms])", re.DOTALL)
_GAIN_MAP = re.compile(rb"hdrgm:|HDRGainMap|hdrgainmap|iso:ts:21496")
_PICTURE_ENTRIES, _VIEW = 0xB002, 2  # A view is part of a panorama, a stereo pair or a walk around.
_PHOTOSHOP_LAYERS = 37724
_COLOUR_CHANNELS = {0: 1, 1: 1, 3: 1, 5: 4}  # by a TIFF's photometric interpretation; the others have 3
_PSD_CHANNELS = {3: 3, 4: 4}  # by mode; the others have 1
_CUBE_OR_VOLUME = 0x200200
_SENSOR_BYTES = 16  # a pixel


def unseen(content: bytes, request: DecodeRequest) -> str:
    """Returns text that is equal for files whose unseen parts are, and empty for a plain picture.

    A part that cannot be taken out of its file gives the whole file's digest, which no other has.
    """
    read = _READERS.get(format_of(content).name)
    return read(content, request) if read else ""


def _digest(data: Any) -> str:
    return hashlib.sha256(data).hexdigest()


def _of_raw(content: bytes, request: DecodeRequest) -> str:
    with optional_module("rawpy", extra="raw", format_name="camera RAW").imread(io.BytesIO(content)) as raw:
        request.afford(_SENSOR_BYTES * raw.sizes.raw_width * raw.sizes.raw_height)
        return _digest(raw.raw_image_visible.tobytes())


def _of_video(content: bytes) -> str:
    """Reads the clip that a motion photo has after its picture."""
    return _digest(content[found.start() :]) if (found := _VIDEO.search(content, 16)) else ""


def _of_jpeg(content: bytes, _: DecodeRequest) -> str:
    with JpegImageFile(io.BytesIO(content)) as file:
        further = _picture_types(file.info.get("mp", b""))[1:]
    # Previews are listed there too, and so is a gain map, which may have no type.
    views = [kind for kind in further if kind >> 16 == _VIEW or not (kind or _GAIN_MAP.search(content))]
    return _digest(content) if views else _of_video(content)


def _picture_types(index: bytes) -> list[int]:
    """Reads the type of each entry in a JPEG's multi-picture index."""
    order = "<" if index.startswith(b"II") else ">"
    if (tag := index.find(struct.pack(f"{order}HH", _PICTURE_ENTRIES, 7))) < 0:
        return []
    size, start = struct.unpack_from(f"{order}II", index, tag + 4)
    return [flags & 0xFFFFFF for (flags,) in struct.iter_unpack(f"{order}I12x", index[start : start + size])]


def _of_heic(content: bytes, _: DecodeRequest) -> str:
    file = optional_module("pillow_heif", extra="heic", format_name="HEIC").open_heif(content)
    is_sequence = _SEQUENCE.match(content[: int.from_bytes(content[:4])])
    return _digest(content) if len(file) > 1 or is_sequence else _of_video(content)


def _of_psd(content: bytes, _: DecodeRequest) -> str:
    channels, mode = struct.unpack_from(">12xH10xH", content)
    start = 26
    for _section in ("colours", "resources"):
        start += 4 + int.from_bytes(content[start : start + 4])
    size, layers_size = struct.unpack_from(">II", content, start)
    has_more = (size and layers_size > 2) or channels > _PSD_CHANNELS.get(mode, 1)
    return _digest(content[start:]) if has_more else ""


def _of_tiff(content: bytes, _: DecodeRequest) -> str:
    import tifffile  # Few files need it, and every decoder process would pay for loading it.

    def has_more(page: Any) -> bool:
        has_alpha = any(meaning in (1, 2) for meaning in page.extrasamples)
        return (
            page.samplesperpixel > _COLOUR_CHANNELS.get(page.photometric, 3) + has_alpha
            or page.imagedepth > 1
            or _PHOTOSHOP_LAYERS in page.tags
            or not all(below.aspage().is_reduced for below in page.pages or ())
        )

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        is_packed_stack = (file.imagej_metadata or {}).get("images", 1) > len(file.pages)
        if is_packed_stack or any(has_more(page.aspage()) for page in file.pages):
            return _digest(content)
        return "deep samples" if file.pages.first.bitspersample > 8 else ""


def _of_dds(content: bytes, _: DecodeRequest) -> str:
    caps, flags, count = (int.from_bytes(content[at : at + 4], "little") for at in (112, 136, 140))
    is_array = content[84:88] == b"DX10" and (count > 1 or flags & 4)
    return _digest(content) if is_array or caps & _CUBE_OR_VOLUME else ""


_READERS: dict[str, Callable[[bytes, DecodeRequest], str]] = {
    "RAW": _of_raw,
    "JPEG": _of_jpeg,
    "HEIC": _of_heic,
    "AVIF": lambda content, _: _of_video(content),
    "PSD": _of_psd,
    "TIFF": _of_tiff,
    "DDS": _of_dds,
    "PNG": lambda content, _: "deep samples" if content[24] > 8 else "",
    "JXL": lambda content, _: _digest(content) if may_be_animated(content) else "",
    "ICO": lambda content, _: _digest(content) if content[4] > 1 else "",
}
