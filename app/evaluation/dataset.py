"""Lists labelled pictures from class folders or a table, and describes them or reads their vectors."""

import hashlib
import os
import random
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from likewise.app.analysis.analyser import Analyser
from likewise.app.common import limits
from likewise.app.common.class_folders import without_splits
from likewise.app.common.counting import Counting
from likewise.app.common.csv_files import EmptyTable, NoHeader, Table, column_name, read_table
from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.app.common.text import clean, counted, listed, sentence
from likewise.app.common.vector_files import Matrix, table_of_rows
from likewise.app.evaluation.plan import Plan
from likewise.app.ingest.folders.read import bytes_to_hold, content_of
from likewise.app.ingest.folders.scan import FoundFile, walk
from likewise.features.analyse import Analysis
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.features.errors import UndecodableImage
from likewise.features.sources.formats import EXTENSIONS as SOURCES
from likewise.learning.simulation import FOLDS
from likewise.learning.types import Floats
from likewise.storage.blobs.base import content_hash

Reason = Literal["missing", "unreadable", "unlabelled", "conflicting", "copy"]

_TAKEN_TOGETHER = 5


@dataclass(frozen=True)
class LabelledFile:
    found: FoundFile
    name: str
    label: str


@dataclass(frozen=True)
class LeftOut:
    file: str
    reason: Reason
    detail: str


@dataclass(frozen=True)
class Listing:
    files: list[LabelledFile] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    label_column: str | None = None  # None for class folders


@dataclass(frozen=True, eq=False)
class Collection:
    """Pictures in the order of their content's hash, so that no name or label breaks a tie in a ranking."""

    names: list[str]
    labels: NDArray[np.str_]
    thumbnails: list[bytes]
    raw: dict[str, Floats]  # by descriptor
    left_out: list[LeftOut]
    not_sampled: int


def from_folders(root: Path) -> Listing:
    """Lists each folder in `root`, or in its splits, as a class, with all that lies below it."""
    listing = Listing()

    def name_of(path: Path) -> str:
        return clean(path.relative_to(root).as_posix())

    def unreadable(path: Path, error: OSError) -> None:
        if path == root:
            raise error
        listing.left_out.append(LeftOut(name_of(path), "unreadable", sentence(error.strerror or error)))

    folders = {
        directory.relative_to(root).parts: [one for one in files if one.path.suffix.lower() not in SOURCES]
        for directory, files in walk(root, unreadable)
    }
    classes = without_splits(folder for folder, files in folders.items() if files)
    for folder, files in folders.items():
        if path := classes.get(folder):
            # Names that differ only in bytes which cannot be shown are still two classes.
            label = ascii(path[0])[1:-1] if "\ufffd" in clean(path[0]) else clean(path[0])
            listing.files.extend(LabelledFile(found, name_of(found.path), label) for found in files)
        else:
            detail = "In a split, but in no folder of a class." if folder else "In no folder."
            listing.left_out.extend(LeftOut(name_of(found.path), "unlabelled", detail) for found in files)
    return listing


def from_table(
    path: Path,
    label_column: str | None = None,
    file_column: str = "file",
    pictures: Path | None = None,
    encoding: str | None = None,
) -> Listing:
    """Lists a table's files. Relative paths start at `pictures`, by default the table's own folder."""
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


def collect(
    listing: Listing, plan: Plan, analyser: Analyser, progress: Counting, supplied: Path | None
) -> Collection:
    files, left_out = sample(listing.files, plan.max_images, plan.seed), list(listing.left_out)
    not_sampled, own = len(listing.files) - len(files), {}
    if supplied:
        own = _supplied(supplied, files)
        left_out += [
            LeftOut(f.name, "missing", "No row has its vector.") for f in files if f.found.path not in own
        ]
        files = [file for file in files if file.found.path in own]
    _check_classes(files, left_out, listing)
    computed = [name for name in plan.descriptors if name in DESCRIPTORS]
    for name in computed:
        DESCRIPTORS[name].describe([])  # loads its model, or says how to get it
    copies = defaultdict[str, list[LabelledFile]](list)
    analyses: dict[str, Analysis] = {}
    results = analyser.map(partial(_read, analyser, computed), files)
    for done, (file, result) in enumerate(zip(files, results, strict=True), 1):
        if isinstance(result, Analysis):
            # Of the thumbnail, so that a copy whose metadata was edited is still a copy.
            key = content_hash(result.thumbnail)
            copies[key].append(file)
            analyses.setdefault(key, result)
        elif result or listing.label_column:  # A folder may hold other files; a table means what it lists.
            left_out.append(LeftOut(file.name, "unreadable", result or "Not a picture."))
        progress(done, len(files))
    kept: dict[str, LabelledFile] = {}
    for key, same in sorted(copies.items()):
        if len(labels := sorted({file.label for file in same})) > 1:
            detail = f"The same picture is labelled {listed(labels)}."
            left_out += [LeftOut(file.name, "conflicting", detail) for file in same]
        else:
            kept[key] = same[0]
            left_out += [LeftOut(file.name, "copy", f"The same as {same[0].name}.") for file in same[1:]]
    _check_classes(list(kept.values()), left_out, listing)
    return Collection(
        [file.name for file in kept.values()],
        np.array([file.label for file in kept.values()]),
        [analyses[key].thumbnail for key in kept],
        {
            name: np.stack([analyses[key].vectors[DESCRIPTORS[name].fingerprint] for key in kept])
            if name in computed
            else np.stack([own[file.found.path] for file in kept.values()])
            for name in plan.descriptors
        },
        sorted(left_out, key=lambda entry: (entry.reason, entry.file)),
        not_sampled,
    )


def sample(files: list[LabelledFile], most: int, seed: int) -> list[LabelledFile]:
    """Samples the classes in proportion. It draws fives, or small classes would shrink to one picture."""
    if len(files) <= most:
        return files
    chance, classes = random.Random(seed), defaultdict[str, list[LabelledFile]](list)
    for file in sorted(files, key=lambda file: file.name):
        classes[file.label].append(file)
    draws = []
    for members in classes.values():
        chance.shuffle(members)
        starts, offset = range(0, len(members), _TAKEN_TOGETHER), chance.random()
        for place, start in enumerate(starts):
            draws.append(((place + offset) / len(starts), members[start : start + _TAKEN_TOGETHER]))
    return [file for _, drawn in sorted(draws, key=lambda draw: draw[0]) for file in drawn][:most]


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
    """Finds a file, also by Windows' slashes, and with accents composed or not, in which macOS differs."""
    slashed = written.replace("\\", "/")
    spellings = written, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)
    for spelling in dict.fromkeys(spellings):
        try:
            on_disk = os.fsdecode(spelling.encode())  # UTF-8, whatever the locale
            return FoundFile.at(Path(os.path.realpath(folder / on_disk)))
        except (FileNotFoundError, NotADirectoryError):
            continue
    return None


def _read(analyser: Analyser, descriptors: Sequence[str], file: LabelledFile) -> Analysis | str | None:
    """Analyses a file, or says why it is refused. None if it neither is a picture nor is named like one."""
    try:
        with analyser.holding(bytes_to_hold([file.found])):
            content = content_of(file.found)
            return None if content is None else analyser.analyse(content, descriptors)
    except OSError as error:
        return sentence(error.strerror or error)
    except UndecodableImage as error:
        return sentence(error)


def _check_classes(files: Sequence[LabelledFile], left_out: Sequence[LeftOut], listing: Listing) -> None:
    sizes = Counter(file.label for file in files)
    with_classmates = sum(size for size in sizes.values() if size > 1)
    if not sizes:
        cause = "There are no labelled pictures."
    elif len(sizes) == 1:
        cause = f"All pictures are of one class, {files[0].label!r}, and an evaluation needs two."
    elif with_classmates < FOLDS:
        cause = f"At least {FOLDS} pictures must share their class with another, and {with_classmates} do."
    else:
        return
    if len(sizes) < 2 and not listing.label_column:
        cause += " Give a folder that holds one folder for each class; links are not followed."
    if left_out:
        reasons = Counter(entry.reason for entry in left_out)
        counts = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        total, example = counted(len(left_out), "file"), left_out[-1]
        cause += f" Left out {total} ({counts}), such as {example.file!r}. {example.detail}"
    raise InvalidRequest(cause)


def _supplied(path: Path, files: Sequence[LabelledFile]) -> dict[Path, Floats]:
    """Finds the files' vectors in an .npy matrix, whose rows the table beside it names by file or hash."""
    with path.open("rb") as npy, path.with_suffix(".rows.csv").open("rb") as names:
        matrix, table = Matrix.of_npy(npy), table_of_rows(names, ["file", "sha256"])
        [column] = table.required
        keys = [_plain(row.text(column)) for row in table.rows]
        if len(keys) != matrix.count:
            raise InvalidRequest(
                f"The table names {counted(len(keys), 'row')} for {counted(matrix.count, 'vector')}."
            )
        for row, fault in matrix.faults():
            raise InvalidRequest(f"Counted from 0, row {row} ({keys[row][:100]!r}) {fault}.")
        rows = {key: row for row, key in enumerate(keys)}
        if twice := [key for row, key in enumerate(keys) if rows[key] != row]:
            raise InvalidRequest(f"The table of rows names {twice[0][:100]!r} twice.")
        vectors = {}
        for file in files:
            if (key := _plain(file.name) if column == "file" else _hash(file.found.path)) in rows:
                vectors[file.found.path] = matrix.read(slice(rows[key], rows[key] + 1))[0].astype(np.float32)
        return vectors


def _plain(name: str) -> str:
    return clean(name).replace("\\", "/").removeprefix("./")


def _hash(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
