"""Camera RAW files, through the optional rawpy."""

import io
from dataclasses import replace
from typing import Any

from PIL import Image

from .errors import NeedsMemory, UndecodableImage
from .exif import UPRIGHT_TURNS
from .extras import optional_module
from .frames import Frame
from .jpeg import read_jpeg
from .memory import Wish, check_pixel_count
from .raw_tags import may_lack_sensor_data, raw_capture_time
from .regions import AXIS_SWAPPING_TURNS

_ORIENTATION_BY_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_SRGB_CURVE = (2.4, 12.92)
# Bytes a sensor pixel. Only a mosaic can be developed at half size.
_MOSAIC_BYTES, _FULL_COLOUR_BYTES = 8, 24


def read_raw(content: bytes, wish: Wish) -> Frame:
    rawpy = optional_module("rawpy", extra="raw", format_name="camera RAW")
    try:
        with rawpy.imread(io.BytesIO(content)) as raw:
            sizes = raw.sizes
            check_pixel_count(sizes.raw_width, sizes.raw_height)
            width, height = _picture_size(sizes)
            turn = UPRIGHT_TURNS.get(_ORIENTATION_BY_FLIP[sizes.flip & 7])
            # The preview comes first in a file, so it survives when the rest is cut off.
            preview = None if may_lack_sensor_data(content) else _preview(raw, wish)
            enough = min(max(wish.least_size(width, height)), max(width, height) // 2)
            if preview and max(preview.size) >= enough:
                frame = preview
                # Some cameras store the preview upright already.
                if turn in AXIS_SWAPPING_TURNS and (frame.size[0] - frame.size[1]) * (width - height) < 0:
                    width, height, turn = height, width, None
            else:
                frame = _developed(raw, wish)
    except rawpy.LibRawFileUnsupportedError as error:
        raise UndecodableImage("unsupported or damaged RAW file: rawpy does not know its kind") from error
    taken_at = raw_capture_time(content) or (preview.taken_at if preview else None)
    return replace(frame, size=(width, height), turn=turn, taken_at=taken_at, box=None)


def _picture_size(sizes: Any) -> tuple[int, int]:
    """Without the sensor's margins, where the file states them."""
    if 0 < sizes.crop_width <= sizes.width and 0 < sizes.crop_height <= sizes.height:
        return sizes.crop_width, sizes.crop_height
    return sizes.width, sizes.height


def _preview(raw: Any, wish: Wish) -> Frame | None:
    """The largest that the file holds, unless it is damaged."""
    try:
        data = raw.extract_thumb().data
        if isinstance(data, bytes):
            return read_jpeg(data, wish)
        height, width = data.shape[:2]
        wish.afford(10 * width * height + wish.bytes_to_reduce(width, height))
        return Frame(_image_of(data), (width, height))
    except NeedsMemory:
        raise
    except Exception:
        return None


def _developed(raw: Any, wish: Wish) -> Frame:
    width, height = raw.sizes.raw_width, raw.sizes.raw_height
    wish.afford(_MOSAIC_BYTES * width * height + wish.bytes_to_reduce(width // 2, height // 2))
    if raw.raw_image.ndim == 3:
        wish.afford(_FULL_COLOUR_BYTES * width * height + wish.bytes_to_reduce(width, height))
    image = _image_of(raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0, gamma=_SRGB_CURVE))
    return Frame(image, image.size)


def _image_of(pixels: Any) -> Image.Image:
    """A copy, which outlives LibRaw's buffer. A monochrome camera gives one channel."""
    return Image.fromarray(pixels[..., 0].copy() if pixels.shape[2] == 1 else pixels)
