"""Reads Photoshop files, by the merged picture that is saved after their layers."""

import io
import struct
from dataclasses import replace

from PIL.PsdImagePlugin import PsdImageFile

from likewise.features.decoding.memory import DecodeRequest
from likewise.features.decoding.pillow import Frame, frame_of
from likewise.features.errors import UnsupportedImage

_MODES = {1: "grey", 2: "indexed", 3: "RGB", 4: "CMYK", 8: "duotone"}
_VERSION_INFO = 1057
_METADATA = {1058: "exif", 1060: "xmp"}
_RUN_LENGTH = b"\0\1"


def read_psd(content: bytes, request: DecodeRequest) -> Frame:
    version, channels, height, _, bits, mode = struct.unpack_from(">4xH6xHIIHH", content)
    if version != 1:
        raise UnsupportedImage("PSD", "the large document format, PSB")
    if bits != 8 or mode not in _MODES:
        raise UnsupportedImage("PSD", f"only 8-bit {', '.join(_MODES.values())} are read")
    layers = _after_section(content, _after_section(content, 26))
    merged = _after_section(content, layers)
    compression = content[merged : merged + 2]
    if compression in (b"\0\2", b"\0\3"):
        raise UnsupportedImage("PSD", "ZIP compression")
    with PsdImageFile(io.BytesIO(content)) as image:
        if any(key == _VERSION_INFO and data[4:5] == b"\0" for key, _, data in image.resources):
            raise UnsupportedImage("PSD", "saved without “Maximize Compatibility”")
        if compression == _RUN_LENGTH:
            # The pixels follow the row lengths of all channels. Pillow counts only those that it reads.
            shift = merged + 2 + 2 * channels * height - image.tile[0].offset
            image.tile = [tile._replace(offset=tile.offset + shift) for tile in image.tile]
        image.info.update({_METADATA[key]: data for key, _, data in image.resources if key in _METADATA})
        frame = frame_of(image, request)
    # A fourth channel is a saved selection, unless the count of layers is negative.
    is_transparent = merged - layers >= 10 and content[layers + 8] >= 0x80
    if frame.image.mode == "RGBA" and not is_transparent:
        return replace(frame, image=frame.image.convert("RGB"))
    return frame


def _after_section(content: bytes, start: int) -> int:
    return start + 4 + int.from_bytes(content[start : start + 4])
