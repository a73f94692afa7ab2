"""Reads the lines of a text file as editors and spreadsheets save it."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from typing import TextIO

from charset_normalizer import from_bytes

from likewise.app.errors import InvalidRequest

_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
# Samples that end between two characters. The whole file, decoded, can take four times its size.
_NARROW_SAMPLE = re.compile(rb"[\x80-\xff].{0,65536}[\x80-\xbf]{0,3}", re.DOTALL)
_WIDE_SAMPLE = re.compile(rb"(?:....){0,1000}..[^\xd8-\xdb]{2}", re.DOTALL)
_ADVICE = "Save it as UTF-8, or name its encoding with the option `encoding`, such as windows-1251."

# What other code pages look like as Windows-1252: words without a plain letter, and signs within words.
_NOT_ASCII = re.compile(r"[^\x00-\x7f]{2,}")
_ACCENTED = re.compile("[À-ÖØ-öø-ÿ]")
_SIGN = re.compile("[¡-ª¬-º¼-¿]")
_SIGN_IN_WORD = re.compile(r"[£¥¯³¹¾¿ƒ](?<=[^\W\d_].)[^\W\d_]|[ÂÃ][¡-º]")
_WESTERN_ALPHABETS = [set(letters) for letters in ("äöüß", "æøåäö", "áéíóúñü", "àçéèê", "áóúþæð")]


def lines_of(content: bytes, encoding: str | None = None, longest: int = -1) -> Iterator[str]:
    """Yields lines that end in a line feed alone. One of more than `longest` characters comes in pieces."""
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InvalidRequest("The file is a workbook or an archive. Save it as CSV.")
    codec = encoding or _detected(content)
    is_guess = not encoding and codec == "cp1252"
    text, number = _opened(content, codec), 0
    try:
        while line := text.readline(longest):
            number += 1
            if not line.endswith("\n"):
                line = line.rstrip("\x1a\x00")
            if "\x00" in line:
                raise UnicodeError
            if is_guess and not line.isascii() and _is_garbled(line):
                raise InvalidRequest(f"Line {number}: the text is neither UTF-8 nor Windows-1252. {_ADVICE}")
            yield line.lstrip("\ufeff")
    except UnicodeError:
        expected = encoding or "a known encoding"
        raise InvalidRequest(f"The file is not text in {expected}. {_ADVICE}") from None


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


def _opened(content: bytes, encoding: str) -> TextIO:
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding)
    except (LookupError, ValueError):
        raise InvalidRequest(
            f"There is no encoding {encoding[:50]!r}. Names are like utf-8, windows-1251 and shift_jis."
        ) from None


def _is_garbled(line: str) -> bool:
    """Nearly any bytes are valid Windows-1252, so only the result can show that they are something else."""
    for run in _NOT_ASCII.finditer(line):
        letters = _ACCENTED.findall(run[0].lower())
        beside = line[max(run.start() - 1, 0) : run.start()] + line[run.end() : run.end() + 1]
        is_odd = len(letters) >= (4 if any(map(str.isalpha, beside)) else 2)
        if letters and len(set(_SIGN.findall(run[0]))) >= 3:
            return True
        if is_odd and not any(alphabet.issuperset(letters) for alphabet in _WESTERN_ALPHABETS):
            return True
    return bool(_SIGN_IN_WORD.search(line))
