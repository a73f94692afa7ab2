"""The file formats that we read, told apart by content."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from .errors import UndecodableImage
from .frames import Frame, read_jpeg, read_with
from .heic import read_heic
from .memory import Wish
from .raw import read_raw
from .raw_tags import is_raw_in_tiff


@dataclass(frozen=True)
class FileFormat:
    name: str
    media_type: str
    signature: bytes
    read: Callable[[bytes, Wish], Frame]

    def matches(self, head: bytes) -> bool:
        return bool(re.match(self.signature, head, re.DOTALL))


_RAW_SIGNATURES = (
    rb"II\*\x00....CR\x02",  # CR2
    rb"....ftypcrx ",  # CR3
    rb"II....HEAPCCDR",  # CRW
    rb"FUJIFILMCCD-RAW",  # RAF
    rb"IIR[OS]|MMOR",  # ORF
    rb"IIU\x00",  # RW2
    rb"\x00MRM",  # MRW
    rb"II\*\x00....IIII.waR",  # IIQ
)
# The AVIF brand is either the major one, or listed after a generic brand that HEIC uses too.
_AVIF_SIGNATURE = rb"....ftyp(m[is]f1(....){1,8})?avi[fs]"

_RAW = FileFormat("RAW", "image/x-dcraw", b"|".join(_RAW_SIGNATURES), read_raw)
_TIFF = FileFormat("TIFF", "image/tiff", rb"II[*+]\x00|MM\x00[*+]", partial(read_with, TiffImageFile))
FORMATS = (
    FileFormat("JPEG", "image/jpeg", rb"\xff\xd8\xff", read_jpeg),
    FileFormat("PNG", "image/png", rb"\x89PNG\r\n\x1a\n", partial(read_with, PngImageFile)),
    FileFormat("GIF", "image/gif", rb"GIF8[79]a", partial(read_with, GifImageFile)),
    FileFormat("WEBP", "image/webp", rb"RIFF....WEBP", partial(read_with, WebPImageFile)),
    FileFormat("AVIF", "image/avif", _AVIF_SIGNATURE, partial(read_with, AvifImageFile)),
    FileFormat("HEIC", "image/heic", rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)", read_heic),
    _RAW,
    _TIFF,
    FileFormat("BMP", "image/bmp", rb"BM.{13}\x00\x00\x00", partial(read_with, BmpImageFile)),
)

_EXTENSIONS = """
    jpg jpeg jpe jfif jif pjpeg pjp mpo jps png apng gif webp avif avifs heic heif heics heifs hif
    tif tiff btf tf8 bmp dib jp2 j2k j2c jpc jpf jpx jph jxl ico cur icns pbm pgm ppm pnm pam pfm
    tga targa psd psb pcx dcx qoi sgi dds xpm xbm
    svg svgz eps wmf emf xcf kra pict pct exr hdr jxr wdp hdp bpg flif jls ktx ktx2 wbmp dcm dicom fits fts
    3fr ari arw bay cr2 cr3 crw dcr dng eip erf fff gpr iiq k25 kdc mef mos mrw nef nrw orf ori pef
    raf rw2 rwl sr2 srf srw x3f
"""
PICTURE_EXTENSIONS = frozenset(f".{extension}" for extension in _EXTENSIONS.split())
"""A file with one of these is expected to be a picture, whether or not we can read it."""


def looks_like_image(head: bytes) -> bool:
    """Whether a file that starts with these 4,096 bytes is in one of our formats, installed or not."""
    return any(file_format.matches(head) for file_format in FORMATS)


def format_of(content: bytes) -> FileFormat:
    if not content:
        raise UndecodableImage("empty file")
    for file_format in FORMATS:
        if file_format.matches(content):
            return _RAW if file_format is _TIFF and is_raw_in_tiff(content) else file_format
    names = ", ".join(file_format.name for file_format in FORMATS)
    raise UndecodableImage(f"not an image in a supported format ({names})")
