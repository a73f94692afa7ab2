"""Unpacks a feed that is compressed in one of the ways that Google Merchant takes."""

import bz2
import gzip
import io
import re
import zipfile
import zlib
from typing import IO

from likewise.app.common.errors import InvalidRequest, TooLarge


def unpacked(file: IO[bytes], most: int, too_large: str) -> bytes:
    """Reads up to `most` bytes, packed or not. It goes by the content, as a name need not end in `.gz`."""
    if len(content := file.read(most + 1)) > most:
        raise TooLarge(too_large)
    try:
        if (packed := _opened(content)) is None:
            return content
        with packed:
            content = packed.read(most + 1)
    except (EOFError, OSError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise InvalidRequest(f"The compressed file is cut off or damaged ({error}).") from error
    if len(content) > most:
        raise TooLarge(f"Unpacked, the file is larger than {most // 10**6} MB.")
    return content


def _opened(content: bytes) -> IO[bytes] | io.BufferedIOBase | None:
    if content.startswith(b"\x1f\x8b"):
        return gzip.open(io.BytesIO(content))
    if re.match(rb"BZh[1-9]1AY&SY", content):
        return bz2.open(io.BytesIO(content))
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(files := [name for name in names if not name.endswith("/")]) == 1:
            return archive.open(files[0])
    return None
