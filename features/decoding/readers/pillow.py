"""Reads the formats whose plugin in Pillow needs a little help: PNG, ICO, TGA and PSD."""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace

from PIL import PngImagePlugin
from PIL.IcoImagePlugin import IcoFile
from PIL.PsdImagePlugin import PsdImageFile
from PIL.TgaImagePlugin import TgaImageFile

from likewise.features.decoding.colour import ColourCodes
from likewise.features.decoding.frames import Frame, frame_of, read_with
from likewise.features.decoding.memory import DecodeRequest
from likewise.features.errors import UnsupportedImage

_MOST_METADATA_BYTES = 16_000_000
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_PQ_PROFILE_NAME = b"ITUR_2100_PQ_FULL\0"  # By this name alone, HDR was marked before there was `cICP`.

_PSD_MODES = {1: "grey", 2: "indexed", 3: "RGB", 4: "CMYK", 8: "duotone"}
_PSD_VERSION_INFO = 1057
_PSD_FACTS = {1058: "exif", 1060: "xmp"}


def read_png(content: bytes, request: DecodeRequest) -> Frame:
    """Reads a PNG whatever the size of its metadata, and the colour space that Pillow passes over."""
    if content[12:16] == b"CgBI":
        raise UnsupportedImage("PNG", "Apple's variant for iOS apps")
    PngImagePlugin.MAX_TEXT_CHUNK = _MOST_METADATA_BYTES  # It limits a colour profile too.
    for _ in range(2):  # The second try is without the texts.
        try:
            return _with_colour_codes(read_with(PngImagePlugin.PngImageFile, content, request), content)
        except ValueError as error:
            if "MAX_TEXT" not in str(error):
                raise
        kept = (chunk for kind, chunk in _chunks(content) if kind not in _TEXT_CHUNKS)
        content = b"".join([content[:8], *kept])
    raise UnsupportedImage("PNG", f"a colour profile of over {_MOST_METADATA_BYTES // 1_000_000} MB")


def _with_colour_codes(frame: Frame, content: bytes) -> Frame:
    for kind, chunk in _chunks(content):
        if kind == b"IDAT":
            break
        if kind == b"cICP" and len(chunk) == 16:
            primaries, transfer, _, is_full_range = chunk[8:12]
            return replace(frame, colour_codes=ColourCodes(primaries, transfer, bool(is_full_range)))
        if kind == b"iCCP" and chunk[8:26] == _PQ_PROFILE_NAME:
            frame = replace(frame, colour_codes=ColourCodes(9, 16))
    return frame


def _chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Yields each chunk's kind, and the whole of it."""
    view, start = memoryview(content), 8
    while start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        yield kind, view[start : start + length + 12]
        start += length + 12


def read_ico(content: bytes, request: DecodeRequest) -> Frame:
    """Reads the largest icon. `IcoImageFile` would load it before its size can be checked."""
    return frame_of(IcoFile(io.BytesIO(content)).frame(0), request)


def read_tga(content: bytes, request: DecodeRequest) -> Frame:
    frame = read_with(TgaImageFile, content, request)
    if frame.image.mode == "RGBA" and frame.image.getbbox() is None:
        frame.image.putalpha(255)  # Many programs leave an unused fourth byte at zero.
    return frame


def read_psd(content: bytes, request: DecodeRequest) -> Frame:
    """Reads the merged picture that Photoshop saves after the layers."""
    version, channels, height, _, bits, mode = struct.unpack_from(">4xH6xHIIHH", content)
    if version != 1:
        raise UnsupportedImage("PSD", "the large document format, PSB")
    if bits != 8 or mode not in _PSD_MODES:
        raise UnsupportedImage("PSD", f"only 8-bit {', '.join(_PSD_MODES.values())} are read")
    layers = _after_section(content, _after_section(content, 26))
    merged = _after_section(content, layers)
    compression = content[merged : merged + 2]
    if compression in (b"\0\2", b"\0\3"):
        raise UnsupportedImage("PSD", "ZIP compression")
    with PsdImageFile(io.BytesIO(content)) as image:
        if any(key == _PSD_VERSION_INFO and data[4:5] == b"\0" for key, _, data in image.resources):
            raise UnsupportedImage("PSD", "saved without “Maximize Compatibility”")
        if compression == b"\0\1":  # run lengths
            # The pixels follow the row lengths of all channels. Pillow counts only those that it reads.
            shift = merged + 2 + 2 * channels * height - image.tile[0].offset
            image.tile = [tile._replace(offset=tile.offset + shift) for tile in image.tile]
        image.info.update({_PSD_FACTS[key]: data for key, _, data in image.resources if key in _PSD_FACTS})
        frame = frame_of(image, request)
    # A fourth channel is a saved selection, unless the count of layers is negative.
    is_transparent = merged - layers >= 10 and content[layers + 8] >= 0x80
    if frame.image.mode == "RGBA" and not is_transparent:
        return replace(frame, image=frame.image.convert("RGB"))
    return frame


def _after_section(content: bytes, start: int) -> int:
    return start + 4 + int.from_bytes(content[start : start + 4])
