"""Finds the pictures in a cell, and handles their addresses."""

import re
from urllib.parse import quote

from likewise.app.images.matching import is_address

# A backslash makes a comma plain, as WooCommerce writes it.
_SEPARATOR = re.compile(r"((?<!\s)[^\S\n]*+(?<!\\)[,;|\n][\s,;|]*+|(?<!\s)\s++(?=https?://))", re.IGNORECASE)
_PICTURE_END = re.compile(r"\.(jpe?g|png|gif|webp|avif|tiff?|bmp|heic|jxl)(\?|$)", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)[^/?#]*@")
_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")


def pictures_in(cell: str, *, is_list: bool = True) -> list[str]:
    """Splits a cell between its pictures. Without `is_list`, its format has room for only one."""
    if not cell:
        return []
    previous, *rest = _SEPARATOR.split(cell.strip(",;| \n"))
    pictures = [[previous]]
    for separator, piece in zip(rest[::2], rest[1::2], strict=True):
        # A name may hold a comma, and image servers write their options so: `a.jpg,q_80/a.jpg`.
        is_bare = len(separator) == 1 and separator != " "
        has_ended = _PICTURE_END.search(previous) is not None
        if is_address(piece) or piece.startswith("//"):
            is_next = is_list or has_ended or not is_bare
        elif is_bare:
            start = pictures[-1][0]
            is_name = not is_address(start) and (piece.startswith("/") or not start.startswith("/"))
            is_next = has_ended and (separator == "|" or (is_list and is_name))
        else:
            is_next = has_ended
        if is_next or "\n" in separator:
            pictures.append([piece])
        else:
            pictures[-1] += (separator, piece)
        previous = piece
    whole = ("".join(pieces).replace("\\,", ",") for pieces in pictures)
    return [f"https:{picture}" if picture.startswith("//") else picture for picture in whole if picture]


def escaped(reference: str) -> str:
    """Escapes a relative address, unless it is escaped already."""
    return quote(_STRAY_PERCENT.sub("%25", reference), safe="%/?=&,;:@!$'()*+")


def without_password(text: str) -> str:
    """Takes the user and the password out of each address in the text."""
    return _LOGIN.sub("", text) if "@" in text else text
