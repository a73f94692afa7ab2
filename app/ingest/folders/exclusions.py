"""Decides what an import leaves out of a folder, by names alone."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

from pathspec import GitIgnoreSpec

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.settings import DATABASE_FILE
from likewise.app.common.text import clean

MARKERS = frozenset({".nomedia", "cachedir.tag"})
"""A file with one of these names keeps its directory out."""

_LIBRARY_FOLDERS = frozenset({"originals", "thumbnails", "indexes"})
# A library in PostgreSQL has no marker, so its files are told by how they are laid out.
_BLOB = re.compile(r"(originals|thumbnails)/([0-9a-f]{2})/\2[0-9a-f]{62}")
_CLUTTER = re.compile(
    r"""
    \..* | __macosx | lost\+found | lost\.dir | found\.\d{3} | system\ volume\ information | temporary\ items
    # Recycle bins
    | [$@\#]recycle(\.bin)? | recycler | @sharebin | trashbox | network\ trash\ folder
    # Snapshots
    | [@\#~]snapshots? | ~snapsht | @recently-snapshot | @sharesnap | @gmt-\d.* | backups\.backupdb
    # Previews
    | @eadir | @__thumb | @transcode | thmbnl | ipod\ photo\ cache
    | .*\.(lrdata|lrcat-data|imovielibrary|fcpbundle)
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
# These have an ordinary name, and are previews or a bin only at this place.
_CLUTTER_WITHIN = re.compile(r"captureone/cache|.*luminar.*/(previewcache|cachedocuments)")
# Of a photo program's own library, only the originals are the user's pictures.
_BUNDLES = (".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", ".cocatalog")
_ORIGINALS = frozenset({"originals", "masters"})

Kind = Literal["candidate", "video", "document", "other"]
# The videos and documents here are those that we do not read.
_EXTENSIONS: dict[Kind, str] = {
    "video": "braw insv mxf ogv r3d vob",
    "document": """ai csv djvu doc docx epub htm html indd md numbers odg odp ods odt pages ppt pptx rtf
        tsv txt xls xlsx xps""",
    "other": """aac aae bak cof cop cos cot db db-shm db-wal dop exe flac gz ini ithmb json lock log lrprev
        lrv m4a mp3 ogg pp3 py rar tar thm token wav xml xmp yaml yml zip
        !qb !sync !ut crdownload crswap download filepart opdownload part partial tmp""",  # unfinished copies
}
_KINDS = {extension: kind for kind, listed in _EXTENSIONS.items() for extension in listed.split()}


class Exclusions:
    """The built-in rules, and the user's gitignore patterns. `root` was asked for, so is never left out."""

    def __init__(self, root: Path, patterns: Iterable[str] = (), data_dir: Path | None = None) -> None:
        self.root = root
        self._data_dir = data_dir and Path(os.path.realpath(data_dir))
        lines = [unicodedata.normalize("NFC", pattern) for pattern in patterns]
        for line in lines:
            try:
                GitIgnoreSpec.from_lines([line])
            except (ValueError, re.error) as error:
                fault = f"Cannot exclude {clean(line)!r}: it is no gitignore pattern."
                raise InvalidRequest(fault) from error
        self._patterns = GitIgnoreSpec.from_lines(lines) if lines else None

    def has_file(self, directory: Path, name: str) -> bool:
        """Tells whether this file of a directory that is taken is left out."""
        return (
            name.startswith(".")
            or directory.name.lower().endswith(_BUNDLES)
            or (len(name) >= 64 and bool(_BLOB.match(f"{directory.parent.name}/{directory.name}/{name}")))
            or self._matches(directory, name)
        )

    def has_subdirectory(self, directory: Path, name: str) -> bool:
        """Tells whether this subdirectory of a directory that is taken is left out, whatever it holds."""
        if directory.name.lower().endswith(_BUNDLES) and name.lower() not in _ORIGINALS:
            return True
        if name in _LIBRARY_FOLDERS and (
            directory == self._data_dir or os.path.lexists(directory / DATABASE_FILE)
        ):
            return True
        if name.lower() == "recycled" and os.path.lexists(directory / name / "INFO2"):
            return True
        if _CLUTTER.fullmatch(name) or _CLUTTER_WITHIN.fullmatch(f"{directory.name}/{name}".lower()):
            return True
        return self._matches(directory, f"{name}/")

    def is_marked(self, directory: Path, names: Collection[str]) -> bool:
        return directory != self.root and not MARKERS.isdisjoint(map(str.lower, names))

    def has_directory(self, directory: Path) -> bool:
        """Tells whether a walk from the root would not take this directory's files. Lists no directory."""
        parent = self.root
        for name in directory.relative_to(self.root).parts:
            path = parent / name
            if self.has_subdirectory(parent, name) or os.path.islink(path):  # noqa: PTH114 - never raises
                return True
            spellings = (spell(marker) for marker in MARKERS for spell in (str.lower, str.upper))
            if any(os.path.lexists(path / marker) for marker in (*spellings, ".Nomedia", ".NoMedia")):
                return True
            parent = path
        return False

    def _matches(self, directory: Path, name: str) -> bool:
        if self._patterns is None:
            return False
        relative = "/".join((*directory.parts[len(self.root.parts) :], name))
        # Bytes that are no text are replaced, since not every regular expression engine takes them.
        return self._patterns.match_file(clean(relative))


def kind_of(name: str) -> Kind:
    """Sorts a file by its extension. A candidate is judged by content, so a wrong extension is no loss."""
    _, dot, extension = name.rpartition(".")
    return _KINDS.get(extension.lower(), "candidate") if dot else "candidate"
