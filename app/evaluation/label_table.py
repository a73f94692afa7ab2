"""Labelled files from a CSV table."""

import os
import unicodedata
from collections import defaultdict
from itertools import chain
from pathlib import Path

from app import limits
from app.csv_table import EmptyTable, NoHeader, Table, column_name, read_table
from app.errors import InvalidRequest, TooLarge
from app.evaluation.listing import LabelledFile, LeftOut, Listing
from app.services.folder_walk import FoundFile
from app.text import clean, listed, sentence


def from_table(
    path: Path,
    *,
    label_column: str | None = None,
    file_column: str = "file",
    pictures: Path | None = None,
    encoding: str | None = None,
) -> Listing:
    """Relative paths start at `pictures`, by default the table's own folder."""
    file_column, folder = column_name(file_column), pictures or path.parent
    try:
        table = read_table(_content(path), [file_column], encoding)
    except EmptyTable:
        raise InvalidRequest(f"The table {clean(str(path))} is empty.") from None
    except NoHeader:
        raise InvalidRequest(
            f"The table has no header with a `{file_column}` column. Add one, or name the column of paths "
            "with --file-column."
        ) from None
    label_column = _label_column(table, file_column, label_column)
    if (first_row := next(table.rows, None)) is None:
        raise InvalidRequest("The table has no rows below its header.")
    listing, mentions = Listing(label_column=label_column), defaultdict[Path, list[LabelledFile]](list)
    for row in chain([first_row], table.rows):
        name, label = clean(row.text(file_column)), clean(" ".join(row.text(label_column).split()))
        where = f"Line {row.line}"
        if not name:
            listing.left_out.append(LeftOut("", "missing", f"{where} names no file."))
        elif row.is_cut and label_column == list(row.cells)[-1]:
            listing.left_out.append(LeftOut(name, "unlabelled", f"{where}: the file ends within this row."))
        elif not label:
            listing.left_out.append(LeftOut(name, "unlabelled", f"{where} has no `{label_column}`."))
        else:
            try:
                found = _find(folder, row.text(file_column))
            except OSError as error:
                listing.left_out.append(LeftOut(name, "unreadable", sentence(f"{where}: {error.strerror}")))
                continue
            if found:
                mentions[found.path].append(LabelledFile(found, name, label))
            else:
                listing.left_out.append(LeftOut(name, "missing", f"{where}: there is no such file."))
    for first, *others in mentions.values():
        if len(labels := sorted({file.label for file in (first, *others)})) > 1:
            listing.left_out.append(LeftOut(first.name, "conflicting", f"Labelled {listed(labels)}."))
        else:
            listing.files.append(first)
            listing.left_out.extend(LeftOut(file.name, "copy", "Listed more than once.") for file in others)
    if not mentions and (missing := [e.file for e in listing.left_out if e.file and e.reason == "missing"]):
        raise InvalidRequest(
            f"None of the table's files is in {clean(str(folder.absolute()))}: {listed(missing, 3)}. "
            "Name their folder with --pictures."
        )
    return listing


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CATALOGUE_BYTES + 1)
    except OSError as error:
        raise InvalidRequest(f"Cannot read {clean(str(path))}: {error.strerror}.") from error
    if len(content) > limits.CATALOGUE_BYTES:
        raise TooLarge(f"The table is larger than {limits.CATALOGUE_BYTES // 10**6} MB.")
    return content


def _label_column(table: Table, file_column: str, asked: str | None) -> str:
    others = [column for column in table.columns if column != file_column]
    if not others:
        raise InvalidRequest(f"The table has no column beside `{file_column}`, so it gives no labels.")
    if asked in others:
        return str(asked)
    if (wanted := column_name(asked or "label")) in others:
        return wanted
    if not asked and len(others) == 1:
        return others[0]
    raise InvalidRequest(
        f"The table has no label column `{wanted}`. Choose with --label-column from {listed(others, 30)}."
    )


def _find(folder: Path, written: str) -> FoundFile | None:
    """Also as Windows writes a path, and with accents composed or not, in which macOS differs."""
    slashed = written.replace("\\", "/")
    spellings = written, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)
    for spelling in dict.fromkeys(spellings):
        try:
            on_disk = os.fsdecode(spelling.encode())  # UTF-8, whatever the locale
            return FoundFile.at(Path(os.path.realpath(folder / on_disk)))
        except (FileNotFoundError, NotADirectoryError):
            continue
    return None
