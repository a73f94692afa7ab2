"""Gives exported files names that are safe on any file system, and dates that any can hold."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from itertools import count

from likewise.app.common.text import clean
from likewise.features.sources.formats import EXTENSIONS
from likewise.storage.records.images import Image

# Of 255, this leaves room for an id, an extension and `.xmp`.
_MOST_STEM_BYTES = 200
# What Windows refuses, and the marks that turn the direction of text and so disguise an extension.
_UNSAFE = re.compile(r'[<>:"/\\|?*\u202a-\u202e\u2066-\u2069\ufffe\uffff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
_PICTURE_EXTENSIONS = """apng avif bmp dds dib gif heic heif hif ico j2c j2k jfif jp2 jpe jpeg jpf jpg jpx jxl
    mpo pbm pcx pfm pgm png pnm ppm psb psd qoi rgb sgi tga tif tiff webp
    3fr arw cr2 cr3 crw dcr dng erf fff iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw"""
_PICTURES = frozenset(_PICTURE_EXTENSIONS.split())
_VIDEOS = frozenset(extension[1:] for extension in EXTENSIONS) - {"pdf"}
_ENDS_AS_A_FILE = re.compile(rf"\.({'|'.join(sorted(_PICTURES | _VIDEOS))}|pdf|xmp|csv)$", re.IGNORECASE)
_EXTENSION_OF_FORMAT = {"JPEG": "jpg", "JPEG2000": "jp2"}
_ZIP_YEARS = range(1980, 2108)


def names_for(image: Image) -> Iterator[str]:
    """Yields names for an image's file, best first: `a.jpg`, `a (12).jpg` with its id, `a (12-2).jpg`…"""
    name = _UNSAFE.sub("_", clean(image.name)).rstrip(". ")
    stem, dot, extension = name.rpartition(".")
    # A picture may be uploaded as `page.html` or `run.bat`, and may be valid as that too.
    fitting = _VIDEOS if image.kind == "video" else {"pdf"} if image.format == "PDF" else _PICTURES
    if not dot or extension.lower() not in fitting:
        stem, extension = name, _EXTENSION_OF_FORMAT.get(image.format, image.format.lower())
    stem = safe(stem)
    yield f"{stem}.{extension}"
    yield f"{stem} ({image.id}).{extension}"
    yield from (f"{stem} ({image.id}-{n}).{extension}" for n in count(2))


def folder_for(image: Image) -> str:
    """Gives the start of a path that keeps the image's folder. No part of it can be a file's name too."""
    parts = (safe(part).rstrip(". ") for part in image.folder.split("/") if part)
    return "".join(f"{part}_/" if _ENDS_AS_A_FILE.search(part) else f"{part}/" for part in parts)


def safe(text: str) -> str:
    """Makes any text the start of a name."""
    stem = _UNSAFE.sub("_", clean(text)).lstrip(". ").encode()[:_MOST_STEM_BYTES].decode(errors="ignore")
    return f"_{stem}" if _DEVICE.match(stem) else stem or "unnamed"


def date_of(image: Image) -> datetime:
    """Gives the image's date in local time, or that of its arrival if a zip cannot hold that year."""
    return image.dated_at if image.dated_at.year in _ZIP_YEARS else image.added_at


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.upper().casefold())
