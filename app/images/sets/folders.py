"""Puts a set's copies, symbolic links or sidecars side by side in a folder."""

import hashlib
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from likewise.app.common.drafts import drafted
from likewise.app.images.schemas import LeftOut, SetSummary
from likewise.app.images.sets.export import Export, Member
from likewise.app.images.sets.names import date_of
from likewise.app.images.sets.xmp import sidecar_with
from likewise.storage.records.images import Image


def fill(export: Export, kind: str, folder: Path, scratch: Path) -> None:
    """Adds what the folder lacks, so that a repeat writes only what is new."""
    summary = export.summary
    for member in export.members():
        path = folder / export.name_for(member.image, partial(_is_free_or_holds, folder, member.image))
        if kind == "xmp":
            _write_sidecar(member, path.with_name(f"{path.name}.xmp"), scratch, summary)
        elif os.path.lexists(path):
            summary.already_there += 1
        elif (file := export.original(member)) is None:
            continue
        # An upload is copied: it may lie in S3, and an edit through a link would damage the store.
        elif kind == "link" and not member.image.uploaded:
            with file:
                path.symlink_to(file.name)
            summary.linked += 1
        else:
            with file, drafted(path, scratch, replace=False) as copy:
                shutil.copyfileobj(file, copy)
            summary.written += 1
            with suppress(OSError):  # Some shares let nobody set a file's date.
                os.utime(path, (date_of(member.image).timestamp(),) * 2)


def _is_free_or_holds(folder: Path, image: Image, name: str) -> bool:
    path = folder / name
    with suppress(OSError):
        if path.is_file() and path.stat().st_size == image.byte_size:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == image.sha256
    return not os.path.lexists(path)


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
