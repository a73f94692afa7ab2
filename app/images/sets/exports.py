"""Takes a set out of the library. It replaces no file, and writes nothing into an imported folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.drafts import drafted, scratch_in
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.text import clean
from likewise.app.images.schemas import ImageSet, SetSummary
from likewise.app.images.sets.export import Export
from likewise.app.images.sets.folders import fill
from likewise.app.images.sets.streams import as_table, as_zip
from likewise.storage.records import locations

# There are no hard links: each would be the original itself, which no program could tell from a copy.
Kind = Literal["zip", "csv", "copy", "link", "xmp"]


@dataclass(frozen=True)
class Exports:
    files: ImageFiles

    def zip(self, chosen: ImageSet) -> Iterator[bytes]:
        return as_zip(Export(self.files, chosen))

    def table(self, chosen: ImageSet, *, with_files: bool = False) -> Iterator[bytes]:
        return as_table(Export(self.files, chosen), with_files=with_files)

    def save(
        self, chosen: ImageSet, kind: Kind, to: Path, progress: Callable[[int, int], None]
    ) -> SetSummary:
        """Writes a set as a new zip or table, or into a folder as copies, symbolic links or sidecars."""
        export, failure = Export(self.files, chosen, progress), f"Cannot write to {clean(str(to))}"
        if kind not in ("zip", "csv"):
            with scratch_in(folder := self._outside_imports(to), failure, create=True) as scratch:
                fill(export, kind, folder, scratch)
            return export.summary
        pieces = as_zip(export) if kind == "zip" else as_table(export, with_files=True)
        if os.path.lexists(path := self._outside_imports(to.parent) / to.name):
            raise Conflict(f"The file {clean(str(to))} exists, and is not overwritten.")
        with scratch_in(path.parent, failure) as scratch, drafted(path, scratch, replace=False) as output:
            output.writelines(pieces)
        return replace(export.summary, written=len(export.ids) - len(export.summary.left_out))

    def _outside_imports(self, folder: Path) -> Path:
        """Resolves a folder's links, and refuses it if it is an imported folder or lies in one."""
        target = Path(os.path.realpath(folder))
        with self.files.stores.database.reading() as tx:
            roots = locations.roots(tx)
        # By path for a folder that is offline, and by identity for one with two names, as in other case.
        above = {mark for part in (target, *target.parents) for mark in _marks_of(part)}
        for root in sorted(roots):
            if above & _marks_of(root):
                raise InvalidRequest(
                    f"Nothing is written to {clean(str(folder))}: it lies in the imported folder "
                    f"{clean(str(root))}. Choose a place outside it."
                )
        return target


def _marks_of(folder: Path) -> set[str | tuple[int, int]]:
    """Gives what a folder is known by: its resolved path, and its device and inode if it has those."""
    marks: set[str | tuple[int, int]] = {os.path.realpath(folder)}
    with suppress(OSError):
        if (status := folder.stat()).st_ino:
            marks.add((status.st_dev, status.st_ino))
    return marks
