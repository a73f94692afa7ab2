"""Reads the lines of a text file as editors and spreadsheets save it."""

import io
import re
from collections.abc import Iterator
from functools import partial

from chardet import detect

from likewise.app.common.errors import InvalidRequest

_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# Left to choose among all code pages, a detector misreads short tables.
_RECOGNISED = ("ascii", "utf-8", "utf-8-sig", "cp1252", *_WIDE)
_detect = partial(detect, include_encodings=_RECOGNISED, compat_names=False)
_HEADER_BYTES = 32
_ADVICE = "Save it as UTF-8, or name its encoding with the option `encoding`, such as windows-1251."

# What other code pages look like as Windows-1252: words of accented letters alone, and signs within words.
_ACCENTED_WORD = re.compile(r"(?<![a-z\x80-\uffff])[^\x00-\x7f]{2,}+(?![a-z])|[ß-öø-ÿ]{4,}")
_WESTERN = re.compile(".?|[äöüß]+|[æøåäö]+|[áéíóúñü]+|[àçéèê]+|[áóúþæð]+")
_SIGN_IN_WORD = re.compile(r"[£¥¯³¹¾¿ƒ](?<=[^\W\d_].)[^\W\d_]|[ÂÃ][¡-º]|[¡-¿]{3}[À-ÿ]|[À-ÿ][¡-¿]{3}")


def lines_of(content: bytes, encoding: str | None = None, longest: int = -1) -> Iterator[str]:
    """Yields lines that end in a line feed alone. One of more than `longest` characters comes in pieces."""
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InvalidRequest("The file is a workbook or an archive. Save it as CSV.")
    # UTF-16 and UTF-32 without a byte order mark are told by their ASCII, of which a header has the most.
    sample = content[:_HEADER_BYTES] if b"\x00" in content[:2] else content
    # A control character, such as the Ctrl-Z of DOS, makes short text look binary, unless it is UTF-8.
    codec = encoding or _detect(sample, max_bytes=len(sample) + 1)["encoding"] or "cp1252"
    try:
        text = io.TextIOWrapper(io.BytesIO(content), codec)
    except (LookupError, ValueError):
        raise InvalidRequest(
            f"There is no encoding {codec[:50]!r}. Names are like utf-8, windows-1251 and shift_jis."
        ) from None
    try:
        for number, line in enumerate(iter(lambda: text.readline(longest), ""), 1):
            if not line.endswith("\n"):
                line = line.rstrip("\x1a\x00")
            if "\x00" in line:
                raise UnicodeError
            if not encoding and codec == "cp1252" and not line.isascii() and _is_garbled(line):
                raise InvalidRequest(f"Line {number}: the text is neither UTF-8 nor Windows-1252. {_ADVICE}")
            yield line.lstrip("\ufeff")
    except UnicodeError:
        raise InvalidRequest(f"The file is not text in {encoding or 'a known encoding'}. {_ADVICE}") from None


def _is_garbled(line: str) -> bool:
    """Tells other code pages from Windows-1252 by the result, since nearly any bytes are valid in it."""
    words = (re.sub("[^ß-öø-ÿ]", "", word) for word in _ACCENTED_WORD.findall(line.lower()))
    return not all(map(_WESTERN.fullmatch, words)) or bool(_SIGN_IN_WORD.search(line))
