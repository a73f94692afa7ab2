"""Reads the lines of a text file as editors and spreadsheets save it."""

import codecs
import io
import math
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from likewise.app.common.errors import InvalidRequest

_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
# Samples that end between two characters. The whole file, decoded, can take four times its size.
_NARROW_SAMPLE = re.compile(rb"[\x80-\xff].{0,65536}[\x80-\xbf]{0,3}", re.DOTALL)
_WIDE_SAMPLE = re.compile(rb"(?:....){0,1000}..[^\xd8-\xdb]{2}", re.DOTALL)
_ADVICE = "Save it as UTF-8, or name its encoding with the option `encoding`, such as windows-1251."

# What other code pages look like as Windows-1252: words of accented letters alone, and signs within words.
_ACCENTED_WORD = re.compile(r"(?<![a-z\x80-\uffff])[^\x00-\x7f]{2,}+(?![a-z])|[ß-öø-ÿ]{4,}")
_WESTERN = re.compile(".?|[äöüß]+|[æøåäö]+|[áéíóúñü]+|[àçéèê]+|[áóúþæð]+")
_SIGN_IN_WORD = re.compile(r"[£¥¯³¹¾¿ƒ](?<=[^\W\d_].)[^\W\d_]|[ÂÃ][¡-º]|[¡-¿]{3}[À-ÿ]|[À-ÿ][¡-¿]{3}")


def lines_of(content: bytes, encoding: str | None = None, longest: int = -1) -> Iterator[str]:
    """Yields lines that end in a line feed alone. One of more than `longest` characters comes in pieces."""
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InvalidRequest("The file is a workbook or an archive. Save it as CSV.")
    codec = encoding or _detected(content)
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


def _detected(content: bytes) -> str:
    is_wide = b"\x00" in content[:2] or content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    sample = _WIDE_SAMPLE.match(content) if is_wide else _NARROW_SAMPLE.search(content)
    # Ids and prices are no prose: with a threshold the library refuses good tables, and it can rank
    # Windows-1252 above valid UTF-8 such as "€5".
    matches = from_bytes(
        sample[0] if sample else b"",
        cp_isolation=_WIDE if is_wide else _NARROW,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    if not matches:
        raise InvalidRequest(f"The file is not text in a known encoding. {_ADVICE}")
    return min(matches, key=lambda match: match.encoding != "utf_8").encoding


def _is_garbled(line: str) -> bool:
    """Tells other code pages from Windows-1252 by the result, since nearly any bytes are valid in it."""
    words = (re.sub("[^ß-öø-ÿ]", "", word) for word in _ACCENTED_WORD.findall(line.lower()))
    return not all(map(_WESTERN.fullmatch, words)) or bool(_SIGN_IN_WORD.search(line))
