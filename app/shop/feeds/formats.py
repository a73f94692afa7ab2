"""Reads the forms that a feed may have beside a plain table: compressed, or as Google's RSS or Atom."""

import bz2
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, cast
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl, IncrementalParser, Locator

from defusedxml import DefusedXmlException
from defusedxml.sax import make_parser

from likewise.app.common import limits
from likewise.app.common.csv_files import Row, Table, column_name
from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.app.common.text_files import lines_of

REQUIRED = ("id", "image_link")

_START = re.compile(rb"[\s\xef\xbb\xbf\xff\xfe]*<(\?xml|!|rss|feed|rdf:|html)", re.IGNORECASE)
_BEFORE_START = re.compile(rb"(\s|\xef\xbb\xbf)*+")  # which scripts print, and XML forbids
_GOOGLE = "base.google.com/ns/"
_NOT_OF_THE_PRODUCT = ("summary", "content", "updated", "published", "pubdate", "guid")
_PIECE = 65_536
_DEEPEST = 50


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


def is_xml(content: bytes) -> bool:
    return _START.match(content[:1000].replace(b"\0", b"")) is not None


def read_items(content: bytes, encoding: str | None) -> Table:
    """Opens XML as the table that its text format would be. A first pass finds the columns and any fault."""
    columns: dict[str, str] = {}
    for row in _rows(content, encoding):
        columns |= row.cells
        if len(columns) > limits.TABLE_COLUMNS:
            raise row.fault(f"a feed may have at most {limits.TABLE_COLUMNS:,} attributes")
    if not columns.keys() >= set(REQUIRED):
        raise InvalidRequest("The file is XML or HTML, but has no items with `g:id` and `g:image_link`.")
    return Table(list(columns), _rows(content, encoding), REQUIRED)


def _rows(content: bytes, encoding: str | None) -> Iterator[Row]:
    parser = cast("IncrementalParser", make_parser())
    parser.setContentHandler(items := _Items(cast("Locator", parser)))
    start = cast("re.Match[bytes]", _BEFORE_START.match(content)).end()
    pieces = (content[at : at + _PIECE] for at in range(start, len(content), _PIECE))
    try:
        for piece in lines_of(content[start:], encoding, _PIECE) if encoding else pieces:
            parser.feed(piece)
            yield from items.rows
            items.rows.clear()
        parser.close()
    except SAXParseException as error:
        cause = f"the XML is malformed or cut off ({error.getMessage()})"
        raise Row(error.getLineNumber() or 1, {}).fault(cause) from error
    except DefusedXmlException as error:
        raise InvalidRequest("The XML defines entities or refers to other files, as no feed may.") from error
    except (LookupError, ValueError) as error:
        raise InvalidRequest("Name the XML's encoding with the option `encoding`.") from error
    yield from items.rows


class _Items(ContentHandler):
    """Puts the values of a repeated attribute on lines, and colons between its sub-attributes."""

    def __init__(self, place: Locator) -> None:
        super().__init__()
        self._place, self.rows = place, list[Row]()
        self._prefixes = {"g"}  # of Google's namespace, which not every feed declares
        self._depth = self._item_depth = self._line = self._length = 0
        self._text: list[str] = []
        self._parts: list[str] = []
        self._values: dict[tuple[bool, str], list[str]] = {}  # by whether it is Google's, and by column

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise InvalidRequest(f"The XML is nested more than {_DEEPEST} deep.")
        self._prefixes.update(key.removeprefix("xmlns:") for key, uri in attrs.items() if _GOOGLE in uri)
        if not self._item_depth and name.rpartition(":")[2] in ("item", "entry"):
            self._item_depth, self._line = self._depth, self._place.getLineNumber() or 1
            self._values, self._length = {}, 0
        elif self._depth == self._item_depth + 1:
            self._text, self._parts = [], []
            if attrs.get("rel", "alternate") == "alternate" and (False, "link") not in self._values:
                self.characters(attrs.get("href", ""))  # Atom's link

    def characters(self, content: str) -> None:
        if self._item_depth:
            self._text.append(content)
            self._length += len(content) + 1
            if self._length > limits.TABLE_ROW_CHARACTERS:
                most = limits.TABLE_ROW_CHARACTERS
                raise Row(self._line, {}).fault(f"an item may have at most {most:,} characters")

    def endElement(self, name: str) -> None:
        if self._depth == self._item_depth:
            cells = {column: "\n".join(texts) for (_, column), texts in sorted(self._values.items())}
            self.rows.append(Row(self._line, cells))
            self._item_depth = 0
        elif self._item_depth:
            self._parts.append("".join(self._text).strip())
            self._text = []
            if self._depth == self._item_depth + 1:
                self._add(name, ":".join(filter(None, self._parts)))
        self._depth -= 1

    def _add(self, name: str, text: str) -> None:
        prefix, _, column = name.rpartition(":")
        if text and (column := column_name(column)) not in _NOT_OF_THE_PRODUCT:
            self._values.setdefault((prefix in self._prefixes, column), []).append(text)
