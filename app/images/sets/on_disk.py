"""Writes a set to this machine's disk. It replaces no file, and writes nothing into an imported folder."""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.drafts import drafted, scratch_in
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.text import clean
from likewise.app.images.sets.downloads import Download
from likewise.app.images.sets.members import ImageSet, LeftOut, Member, ids_in, members, original_of
from likewise.app.images.sets.names import UsedNames, date_of, names_for
from likewise.app.images.sets.xmp import sidecar_with
from likewise.storage.db.base import Database
from likewise.storage.records import imported_folders
from likewise.storage.records.images import Image

# There are no hard links: each would be the original itself, which no program could tell from a copy.
FolderKind = Literal["copy", "link", "xmp"]


@dataclass
class SetSummary:
    written: int = 0  # images in a zip or a table, or files in a folder
    linked: int = 0
    already_there: int = 0
    untagged: int = 0  # and so without a sidecar
    left_out: list[LeftOut] = field(default_factory=list)


@dataclass(frozen=True)
class DiskExport:
    database: Database
    files: ImageFiles

    def save(self, download: Download, file: Path) -> SetSummary:
        """Writes a zip or a table as a new file."""
        path = self._outside_imports(file.parent) / file.name
        if os.path.lexists(path):
            raise Conflict(f"The file {clean(str(file))} exists, and is not overwritten.")
        with (
            scratch_in(path.parent, f"Cannot write to {clean(str(file))}") as scratch,
            drafted(path, scratch, replace=False) as output,
        ):
            output.writelines(download.pieces)
        return SetSummary(download.images - len(download.left_out), left_out=list(download.left_out))

    def fill(
        self, chosen: ImageSet, kind: FolderKind, folder: Path, progress: Callable[[int, int], None]
    ) -> SetSummary:
        """Puts copies, symbolic links or sidecars side by side in a folder. A repeat adds what is lacking."""
        target, summary, used = self._outside_imports(folder), SetSummary(), UsedNames()
        with self.database.reading() as tx:
            ids = ids_in(tx, chosen)
        with scratch_in(target, f"Cannot write to {clean(str(folder))}", create=True) as scratch:
            for done, member in enumerate(members(self.database, ids, chosen)):
                progress(done, len(ids))
                if isinstance(member, LeftOut):
                    summary.left_out.append(member)
                    continue
                path = _place_for(member.image, target, used)
                if kind == "xmp":
                    _write_sidecar(member, path.with_name(f"{path.name}.xmp"), scratch, summary)
                elif os.path.lexists(path):
                    summary.already_there += 1
                else:
                    self._bring(member, path, scratch, kind, summary)
        return summary

    def _bring(
        self, member: Member, path: Path, scratch: Path, kind: FolderKind, summary: SetSummary
    ) -> None:
        if isinstance(file := original_of(self.files, member), LeftOut):
            summary.left_out.append(file)
            return
        with file:
            # An upload is copied: it may lie in S3, and an edit through a link would damage the store.
            if kind == "link" and not member.image.uploaded:
                path.symlink_to(file.name)
                summary.linked += 1
                return
            with drafted(path, scratch, replace=False) as copy:
                shutil.copyfileobj(file, copy)
        summary.written += 1
        # Some shares let nobody set a file's date.
        with suppress(OSError):
            os.utime(path, (date_of(member.image).timestamp(),) * 2)

    def _outside_imports(self, folder: Path) -> Path:
        """Resolves a folder's links, and refuses it if it is an imported folder or lies in one."""
        target = Path(os.path.realpath(folder))
        with self.database.reading() as tx:
            roots = imported_folders.roots(tx)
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


def _place_for(image: Image, folder: Path, used: UsedNames) -> Path:
    """Takes the image's first name that is free, or that an earlier export has given to it."""
    paths = (folder / name for name in names_for(image) if name not in used)
    path = next(path for path in paths if not os.path.lexists(path) or _holds(path, image))
    used.add(path.name)
    return path


def _holds(path: Path, image: Image) -> bool:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size == image.byte_size:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == image.sha256
    return False


def _write_sidecar(member: Member, path: Path, scratch: Path, summary: SetSummary) -> None:
    # An empty sidecar would only stand in the way of a later one.
    if not member.tags:
        summary.untagged += 1
        return
    content = sidecar_with(member.tags)
    if not os.path.lexists(path):
        with drafted(path, scratch, replace=False) as file:
            file.write(content)
        summary.written += 1
    elif path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        summary.already_there += 1
    else:
        reason = f"Another {path.name} is there, and is not overwritten."
        summary.left_out.append(LeftOut(member.image.id, member.path, reason))
