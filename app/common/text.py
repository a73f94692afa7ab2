"""Turns what users and file systems call things into text that every store and page can hold."""

import unicodedata
from base64 import b64encode
from collections.abc import Iterable
from itertools import islice

_LONGEST_NAME = 255
_LONGEST_FOLDER = 1000
_MOST_FOLDER_BYTES = 2_400  # what an index of PostgreSQL takes


def clean(text: str) -> str:
    """Normalises to NFC, and replaces control characters and undecodable bytes."""
    if text.isascii() and text.isprintable():
        return text
    legible = "".join("\ufffd" if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
    return unicodedata.normalize("NFC", legible)


def plain_words(text: str) -> str:
    """Lowers the case and joins with single spaces, as the text model does anyway."""
    return clean(" ".join(text.split())).lower()


def split_path(path: str) -> tuple[str, str]:
    """Gives the folder and the name that a path is shown under. These labels never reach the disk."""
    *folders, name = [part for part in clean(path).split("/") if part not in ("", ".", "..")] or ["unnamed"]
    folder = "/".join(folders)[:_LONGEST_FOLDER].encode()[:_MOST_FOLDER_BYTES].decode(errors="ignore")
    return folder, name[:_LONGEST_NAME]


def listed(values: Iterable[object], most: int = 5) -> str:
    first = [str(value) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + (" and more" if len(first) > most else "")


def sentence(phrase: object) -> str:
    text = str(phrase)
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def jpeg_url(jpeg: bytes) -> str:
    """Writes a JPEG as an address that holds it, for a page that must stand alone."""
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
