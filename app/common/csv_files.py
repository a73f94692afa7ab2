"""Reads tables as people and spreadsheets save them, and writes tables that a spreadsheet will not run."""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, tee

from likewise.app.common import limits
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import listed
from likewise.app.common.text_files import lines_of

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_SIGNS = ("Mn", "Mc", "Me", "Sc", "Sm", "So")  # Unicode's combining marks and symbols
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
# The strict reader, which notices an open quote, refuses padding after a closing one.
_PADDING = {d: re.compile(rf'(?<=[^"]") +(?={re.escape(d)}|$)') for d in _DELIMITERS}
# A spreadsheet that splits at semicolons or tabs does not see our quotes, and starts a cell there.
_INNER_FORMULA = re.compile(r"""(?<=[;\t\r\n])(?=[ "']*[=+\-@])""")
_INNER_GUARD = re.compile(r"""(?<=[;\t\r\n])'(?=[ "']*[=+\-@])""")
# Shops' exports keep a spreadsheet from rounding an SKU or a barcode in this way.
_GUARDED_DIGITS = re.compile(r"'+[0-9][0-9.,-]*")
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,2})?")
_TRUTHS = dict.fromkeys(("yes", "y", "true", "t"), True) | dict.fromkeys(("no", "n", "false", "f"), False)
_TOO_LONG = (
    f"a row may have at most {limits.TABLE_ROW_CHARACTERS:,} characters, and a table "
    f"{limits.TABLE_COLUMNS:,} columns"
)

Lines = Iterator[tuple[int, str]]
"""A file's numbered lines, from `tee`, so that a further `tee` can look ahead."""
Record = tuple[list[str], list[str]]
"""A row's cells, and the further lines that its quotes span."""


class NoHeader(InvalidRequest):
    """No row near the top names the required columns."""


class EmptyTable(InvalidRequest):
    """The file has nothing but white space."""


@dataclass(slots=True)
class Row:
    """One row of a table. A cell that is empty, or whose column is absent, reads as "" or None."""

    line: int
    cells: dict[str, str]  # a short row lacks its last columns
    is_open: bool = False  # the file ends after it, without a line break
    is_cut: bool = False  # it is open and short
    last_cell: str = ""

    def fault(self, cause: str) -> InvalidRequest:
        return _fault(self.line, cause)

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str, lowest: float, highest: float) -> float | None:
        """Reads a number in a range. A comma is a decimal comma, never a thousands separator."""
        if not (text := self.text(column)):
            return None
        digits, scale = (text[:-1].strip(), 100) if text.endswith("%") else (text, 1)
        if (
            _NUMBER.fullmatch(digits)
            and lowest <= (value := float(digits.replace(",", ".")) / scale) <= highest
        ):
            return value
        raise self.fault(f"`{column}` must be a number from {lowest} to {highest}, not {text[:50]!r}")

    def truth(self, column: str) -> bool | None:
        text = self.text(column).casefold()
        if re.fullmatch(r"[01]([.,]0+)?", text):
            return text[0] == "1"
        if text and text not in _TRUTHS:
            raise self.fault(
                f"`{column}` must be yes, no, true, false, 1 or 0, not {self.text(column)[:50]!r}"
            )
        return _TRUTHS.get(text)


@dataclass(frozen=True)
class Table:
    columns: list[str]  # in lower case, with underscores between words
    rows: Iterator[Row]  # read as they are asked for, so a fault is raised when its row is reached
    required: Collection[str] = ()  # the columns by which its header was found


def read_table(
    content: bytes,
    required: Collection[str],
    encoding: str | None = None,
    otherwise: Sequence[Collection[str]] = (),
    repeatable: Mapping[tuple[str, ...], Collection[str]] = {},
) -> Table:
    """Opens a table.

    The first row that names the `required` columns, or one of the sets `otherwise`, is its header, and sets
    the delimiter. `repeatable` has, for such a set, the columns that may be there several times. Their cells
    are joined by line breaks.
    """
    [lines] = tee(enumerate(lines_of(content, encoding, limits.TABLE_ROW_CHARACTERS + 1), 1), 1)
    line, delimiter, headings, required = _find_header(lines, [required, *otherwise])
    if sum(map(bool, map(str.strip, headings))) > limits.TABLE_COLUMNS:
        raise _fault(line, f"a table may have at most {limits.TABLE_COLUMNS:,} columns")
    may_repeat = repeatable.get(tuple(required), ())
    header = _names(headings, may_repeat)
    counts = Counter(filter(None, header))
    if twice := [name for name, count in counts.items() if count > 1 and name not in may_repeat]:
        raise _fault(line, f"the column `{min(twice)[:100]}` is there twice")
    repeated = [name for name, count in counts.items() if count > 1]
    return Table(list(counts), _rows(lines, delimiter, header, min(required), repeated), required)


def write_table(columns: Sequence[str], rows: Iterable[dict[str, str]]) -> bytes:
    return b"".join(table_pieces(columns, rows))


def table_pieces(columns: Sequence[str], rows: Iterable[dict[str, str]]) -> Iterator[bytes]:
    """Yields a table as UTF-8 with a byte order mark, without which Excel takes it for another encoding."""
    yield codecs.BOM_UTF8
    for row in chain([{name: name for name in columns}], rows):
        buffer = io.StringIO()
        guarded = {name: _guarded(cell) for name, cell in row.items()}
        csv.DictWriter(buffer, columns).writerow(guarded)
        yield buffer.getvalue().encode()


def column_name(heading: str) -> str:
    """Joins a heading's words by underscores, in lower case. Combining marks and signs belong to words."""
    text = unicodedata.normalize("NFC", heading).casefold()
    return "_".join("".join(c if _is_in_word(c) else " " for c in text).split())


def _is_in_word(character: str) -> bool:
    is_sign = character in "%‰" or (unicodedata.category(character) in _SIGNS and character not in "=|~")
    return is_sign or character.isalnum()


def _fault(line: int, cause: str) -> InvalidRequest:
    return InvalidRequest(f"Line {line}: {cause}.")


def _find_header(
    lines: Lines, choices: Sequence[Collection[str]]
) -> tuple[int, str, list[str], Collection[str]]:
    number = 0
    for number, line in islice(((n, line) for n, line in lines if line.strip()), _HEADER_WITHIN):
        for delimiter in _DELIMITERS:
            try:
                headings, further = _parsed(number, line, lines, delimiter)
            except csv.Error:  # A title may have a stray quote.
                headings, further = line.split(delimiter), []
            names = set(map(column_name, set(headings)))
            if required := next(filter(names.issuperset, choices), None):
                list(islice(lines, len(further)))
                return number, delimiter, headings, required
    if not number:
        raise EmptyTable("The file is empty.")
    raise NoHeader(f"Line 1: there is no header that names the columns {listed(choices[0])}.")


def _names(headings: Sequence[str], repeatable: Collection[str]) -> list[str]:
    """Names the columns. Punctuation stays where it alone tells headings apart, as in `Item` and `Item #`."""
    names = [column_name(heading) for heading in headings]
    if repeatable:  # Such a heading may list the parts of its values, as in `shipping(country:price)`.
        stems = (column_name(heading.partition("(")[0]) for heading in headings)
        names = [stem if stem in repeatable else name for stem, name in zip(stems, names, strict=True)]
    counts = Counter(name for name in names if name not in repeatable)
    return [
        name if name and counts[name] <= 1 else "_".join(unicodedata.normalize("NFC", h).casefold().split())
        for name, h in zip(names, headings, strict=True)
    ]


def _rows(
    lines: Lines, delimiter: str, header: list[str], key: str, repeated: Collection[str]
) -> Iterator[Row]:
    width, key_at = len(header), header.index(key) if key in header else 0
    named_width = max(at for at, name in enumerate(header, 1) if name)
    key_word = key.partition("_")[0]
    for line, text in lines:
        cells, further = _cells(line, text, lines, delimiter, width)
        for _ in further:
            _, text = next(lines)
        values = [_unguarded(cell) if "'" in cell else cell.strip() for cell in cells]
        if not any(values):
            continue
        # Tables that were joined end to end repeat their header.
        may_repeat = len(values) == width and key_word in values[key_at].casefold()
        if may_repeat and column_name(values[key_at]) == key and _names(values, repeated) == header:
            continue
        is_open = not text.endswith("\n")
        is_cut = is_open and len(values) < named_width
        row = Row(line, dict(zip(header, values, strict=False)), is_open, is_cut, values[-1])
        for name in repeated:
            cells = [value for column, value in zip(header, values, strict=False) if value and column == name]
            row.cells[name] = "\n".join(cells)
        row.cells.pop("", None)
        if any(values[width:]):
            raise row.fault(
                f"there are more cells than columns. Put quotes around a value with {delimiter!r}"
            )
        yield row


def _cells(number: int, line: str, lines: Lines, delimiter: str, width: int) -> Record:
    """Splits a record. Between tabs a quote may be plain text: spreadsheets quote cells, feeds do not."""
    plain = line.removesuffix("\n").split(delimiter)
    if '"' not in line and len(line) <= limits.TABLE_ROW_CHARACTERS:
        return plain, []
    try:
        cells, further = _parsed(number, line, lines, delimiter)
        are_rows = (part.count("\t") == width - 1 > 0 for part in (line, *further) if part.strip())
        joins_rows = bool(further) and all(are_rows)
        if delimiter != "\t" or not (joins_rows or len(cells) != width == len(plain)):
            return cells, further
    except csv.Error as error:
        if delimiter != "\t":
            raise _fault(number, f"a quote is misplaced or never closed ({error})") from error
    return [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(c.strip())) else c for c in plain], []


def _parsed(number: int, line: str, lines: Lines, delimiter: str) -> Record:
    """Parses the record that starts with this line. It looks ahead in `lines`, and takes none of them."""
    spanned = []

    def unpadded() -> Iterator[str]:
        length = 0
        for _, text in chain([(number, line)], tee(lines)[1]):
            if (length := length + len(text)) > limits.TABLE_ROW_CHARACTERS:
                raise _fault(number, _TOO_LONG)
            spanned.append(text)
            yield _PADDING[delimiter].sub("", text)

    return next(csv.reader(unpadded(), delimiter=delimiter, skipinitialspace=True, strict=True)), spanned[1:]


def _guarded(cell: str) -> str:
    cell = _INNER_FORMULA.sub("'", cell)
    return f"'{cell}" if _needs_guard(cell) or _GUARDED_DIGITS.fullmatch(cell) else cell


def _needs_guard(cell: str) -> bool:
    """Tells whether a spreadsheet would take it for a formula, or reading would trim it."""
    bare = cell.lstrip("'")
    return bare.startswith(("=", "+", "-", "@")) or bare != bare.strip()


def _unguarded(cell: str) -> str:
    cell = cell.lstrip(" ")
    if _GUARDED_DIGITS.fullmatch(cell.rstrip()):
        return cell.rstrip()[1:]
    bare = cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell.strip()
    return _INNER_GUARD.sub("", bare)
