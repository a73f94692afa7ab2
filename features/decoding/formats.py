"""The file formats that we read, told apart by content."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PIL.BmpImagePlugin import BmpImageFile
from PIL.DdsImagePlugin import DdsImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.PcxImagePlugin import PcxImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.QoiImagePlugin import QoiImageFile
from PIL.SgiImagePlugin import SgiImageFile
from PIL.WebPImagePlugin import WebPImageFile

from likewise.features.decoding.frames import Frame, read_with
from likewise.features.decoding.memory import DecodeRequest
from likewise.features.decoding.readers.heif import read_avif, read_heic
from likewise.features.decoding.readers.jpeg import read_jpeg
from likewise.features.decoding.readers.jxl import read_jxl
from likewise.features.decoding.readers.pillow import read_ico, read_png, read_psd, read_tga
from likewise.features.decoding.readers.raw import is_raw_in_tiff, read_raw
from likewise.features.decoding.readers.tiff import read_tiff
from likewise.features.errors import UndecodableImage, UnsupportedImage


class FileFormat(NamedTuple):
    name: str
    media_type: str
    signature: bytes
    read: Callable[[bytes, DecodeRequest], Frame]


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
_JPEG_2000_SIGNATURE = rb"\x00\x00\x00\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51"
# These have a short signature or none, so the rest of the header must be plausible too.
_ICO_SIGNATURE = (
    rb"\x00\x00\x01\x00[^\x00]\x00...[\x00\xff][\x00\x01]\x00[\x00-\x20]\x00(?!\x00{4}).{4}(?!\x00{4})"
)
_PCX_SIGNATURE = rb"\x0a[\x00\x02-\x05]\x01[\x01\x02\x04\x08].{61}[\x01-\x04]"
_SGI_SIGNATURE = rb"\x01\xda[\x00\x01][\x01\x02]\x00[\x01-\x03]"
_PNM_NUMBER = rb"(?:(?:\s|#[^\r\n]*+)++[1-9]\d*+)"
_PNM_SIGNATURE = (
    rb"P1%b{2}(?:\s|#[^\r\n]*+)++[01][01\s]*+(?:#|\Z)|P[23]%b{3}[\d\s]++(?:#|\Z)"
    rb"|P4%b{2}\s(?![ -~\s]{4,}+\Z)|P[56]%b{3}\s|Pf%b{2}\s+-?\d" % ((_PNM_NUMBER,) * 5)
)
_TGA_SIGNATURE = (
    rb".(\x00[\x02\x03\x0a\x0b].{5}|\x01[\x01\x02\x09\x0a].{4}[\x0f\x10\x18\x20])"
    rb".{4}((?!\x00\x00)..){2}[\x01\x08\x10\x18\x20][\x00-\x08\x10-\x18\x20-\x28\x30-\x38]"
)

_RAW = FileFormat("RAW", "image/x-dcraw", b"|".join(_RAW_SIGNATURES), read_raw)
_TIFF = FileFormat("TIFF", "image/tiff", rb"II[*+]\x00|MM\x00[*+]", read_tiff)
_TGA = FileFormat("TGA", "image/x-tga", _TGA_SIGNATURE, read_tga)
FORMATS = (
    FileFormat("JPEG", "image/jpeg", rb"\xff\xd8\xff", read_jpeg),
    FileFormat("PNG", "image/png", rb"\x89PNG\r\n\x1a\n", read_png),
    FileFormat("GIF", "image/gif", rb"GIF8[79]a", partial(read_with, GifImageFile)),
    FileFormat("WEBP", "image/webp", rb"RIFF....WEBP", partial(read_with, WebPImageFile)),
    # The AVIF brand is either the major one, or listed after a generic brand that HEIC uses too.
    FileFormat("AVIF", "image/avif", rb"....ftyp(m[is]f1(....){1,8})?avi[fs]", read_avif),
    FileFormat("HEIC", "image/heic", rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)", read_heic),
    _RAW,
    _TIFF,
    FileFormat("BMP", "image/bmp", rb"BM.{13}\x00\x00\x00", partial(read_with, BmpImageFile)),
    FileFormat("JPEG2000", "image/jp2", _JPEG_2000_SIGNATURE, partial(read_with, Jpeg2KImageFile)),
    FileFormat("JXL", "image/jxl", rb"\x00\x00\x00\x0cJXL \r\n\x87\n|\xff\x0a", read_jxl),
    FileFormat("PSD", "image/vnd.adobe.photoshop", rb"8BPS\x00[\x01\x02]", read_psd),
    FileFormat("ICO", "image/vnd.microsoft.icon", _ICO_SIGNATURE, read_ico),
    FileFormat("PNM", "image/x-portable-anymap", _PNM_SIGNATURE, partial(read_with, PpmImageFile)),
    FileFormat("QOI", "image/qoi", rb"qoif.{8}[\x03\x04]", partial(read_with, QoiImageFile)),
    FileFormat("DDS", "image/vnd.ms-dds", rb"DDS \x7c\x00\x00\x00", partial(read_with, DdsImageFile)),
    FileFormat("PCX", "image/x-pcx", _PCX_SIGNATURE, partial(read_with, PcxImageFile)),
    FileFormat("SGI", "image/x-sgi", _SGI_SIGNATURE, partial(read_with, SgiImageFile)),
    _TGA,
)
# Formats that we only name, in the refusal.
_UNSUPPORTED = {
    "SVG": rb"(\xef\xbb\xbf)?\s*(<[?!](?!(?i:doctype html)).{0,4000}?)?<(svg:)?svg[\s>]",
    "PostScript (EPS)": rb"%!PS|\xc5\xd0\xd3\xc6",
    "PDF": rb"%PDF-",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "GIMP XCF": rb"gimp xcf ",
    "Krita": rb"PK.{36}application/x-krita",
    "DICOM": rb".{128}DICM",
    "FITS": rb"SIMPLE  =",
    "JPEG XR": rb"II\xbc",
    "Windows metafile": rb"\xd7\xcd\xc6\x9a|\x01\x00\x00\x00.{36} EMF",
    "Windows cursor": rb"\x00\x00\x02\x00[^\x00]\x00",
    "Apple icon (ICNS)": rb"icns\x00",
    "PAM": rb"P7\s+(WIDTH|HEIGHT|#)",
    "colour PFM": rb"PF\s+\d+\s+\d+\s",
    "XPM": rb"/\* XPM \*/",
    "XBM": rb"#define \w*_width ",
    "KTX": rb"\xabKTX ",
    "BPG": rb"BPG\xfb",
    "Sigma X3F": rb"FOVb",
}

_EXTENSIONS = """
    jpg jpeg jpe jfif jif pjpeg pjp mpo jps png apng gif webp avif avifs heic heif heics heifs hif
    tif tiff btf tf8 bmp dib jp2 j2k j2c jpc jpf jpx jph jxl ico cur icns pbm pgm ppm pnm pam pfm
    tga targa psd psb pcx dcx qoi sgi dds xpm xbm
    svg svgz eps wmf emf xcf kra pict pct exr hdr jxr wdp hdp bpg flif jls ktx ktx2 wbmp dcm dicom fits fts
"""
_RAW_EXTENSIONS = """
    3fr ari arw bay cr2 cr3 crw dcr dng eip erf fff gpr iiq k25 kdc mef mos mrw nef nrw orf ori pef
    raf rw2 rwl sr2 srf srw x3f
"""
HEAD_BYTES = 4096
RAW_EXTENSIONS = frozenset(f".{extension}" for extension in _RAW_EXTENSIONS.split())
PICTURE_EXTENSIONS = RAW_EXTENSIONS | {f".{extension}" for extension in _EXTENSIONS.split()}
"""A file with one of these is expected to be a picture, whether or not we can read it."""


def looks_like_image(head: bytes) -> bool:
    """Whether a file that starts with these `HEAD_BYTES` is in one of our formats, installed or not.

    TGA and a bare JPEG XL stream are left out: other binary files start as they do.
    """
    signatures = (each.signature for each in FORMATS if each is not _TGA)
    return not head.startswith(b"\xff\x0a") and any(re.match(each, head, re.DOTALL) for each in signatures)


def format_of(content: bytes) -> FileFormat:
    if not content:
        raise UndecodableImage("empty file")
    for file_format in FORMATS:
        if re.match(file_format.signature, content, re.DOTALL):
            return _RAW if file_format is _TIFF and is_raw_in_tiff(content) else file_format
    for name, signature in _UNSUPPORTED.items():
        if re.match(signature, content[:8192], re.DOTALL):
            raise UnsupportedImage(name)
    names = ", ".join(file_format.name for file_format in FORMATS)
    raise UndecodableImage(f"not an image in a supported format ({names})")
