"""Writes a set to disk. It replaces no file, and writes nothing into an imported folder."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal
from xml.sax.saxutils import escape

from likewise.app.common.drafts import drafted, scratch_in
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.text import clean
from likewise.app.images.schemas import LeftOut, SetSummary
from likewise.app.images.sets.export import Export, Member
from likewise.app.images.sets.names import date_of
from likewise.app.images.sets.sheet import as_sheet
from likewise.storage.records import locations
from likewise.storage.records.images import Image

# There are no hard links: each would be the original itself, which no program could tell from a copy.
Kind = Literal["zip", "csv", "html", "copy", "link", "xmp"]
Mark = str | tuple[int, int]

# Photo programs read `dc:subject` as keywords.
_SIDECAR = """\
<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
   <dc:subject>
    <rdf:Bag>
{items}
    </rdf:Bag>
   </dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
"""
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def save(export: Export, kind: Kind, to: Path) -> SetSummary:
    """Writes a set as a new zip, table or sheet, or into a folder as copies, symbolic links or sidecars.

    A file for which `to` names only a folder is named after the set.
    """
    failure = f"Cannot write to {clean(str(to))}"
    with export.database.reading() as tx:
        roots = {root: _marks_of(root) for root in sorted(locations.roots(tx))}
    checked = cache(partial(_outside_imports, roots))
    if kind not in ("zip", "csv", "html"):
        with scratch_in(folder := checked(to), failure, create=True) as scratch:
            _fill(export, kind, folder, scratch, checked)
        return export.summary
    to = to / export.file_name(kind) if os.path.isdir(to) else to  # noqa: PTH112 (it never raises)
    if os.path.lexists(path := checked(to.parent) / to.name):
        raise Conflict(f"The file {clean(str(to))} exists, and is not overwritten.")
    with scratch_in(path.parent, failure) as scratch, drafted(path, scratch, replace=False) as output:
        if kind == "html":
            output.write(as_sheet(export))
        else:
            output.writelines(export.as_zip() if kind == "zip" else export.as_table(with_files=True))
    count = len(export.file_ids if kind == "zip" else export.ids)
    return replace(export.summary, written=count - len(export.summary.left_out), file=clean(str(to)))


def _outside_imports(roots: Mapping[Path, set[Mark]], folder: Path) -> Path:
    """Resolves a folder's links, and refuses it if it is an imported folder or lies in one."""
    target = Path(os.path.realpath(folder))
    # By path for a folder that is offline, and by identity for one with two names, as in other case.
    above = {mark for part in (target, *target.parents) for mark in _marks_of(part)}
    for root, marks in roots.items():
        if above & marks:
            raise InvalidRequest(
                f"Nothing is written to {clean(str(folder))}: it lies in the imported folder "
                f"{clean(str(root))}. Choose a place outside it."
            )
    return target


def _marks_of(folder: Path) -> set[Mark]:
    """Gives what a folder is known by: its resolved path, and its device and inode if it has those."""
    marks: set[Mark] = {os.path.realpath(folder)}
    with suppress(OSError):
        if (status := folder.stat()).st_ino:
            marks.add((status.st_dev, status.st_ino))
    return marks


def _fill(export: Export, kind: Kind, folder: Path, scratch: Path, checked: Callable[[Path], Path]) -> None:
    """Adds what the folder lacks, so that a repeat writes only what is new."""
    summary = export.summary
    for member in export.whole_files():
        path = folder / export.name_for(member.image, partial(_is_free_or_holds, folder, member.image))
        # A kept folder may be an imported one itself, as in a copy to the place that it was imported from.
        if path.parent != folder and (kind != "xmp" or member.tags):
            checked(path.parent).mkdir(parents=True, exist_ok=True)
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
    texts = (escape(_NOT_IN_XML.sub("\ufffd", tag)) for tag in member.tags)
    content = _SIDECAR.format(items="\n".join(f"     <rdf:li>{text}</rdf:li>" for text in texts)).encode()
    if not os.path.lexists(path):
        with drafted(path, scratch, replace=False) as file:
            file.write(content)
        summary.written += 1
    elif path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        summary.already_there += 1
    else:
        reason = f"Another {path.name} is there, and is not overwritten."
        summary.left_out.append(LeftOut(member.image.id, member.path, reason))
