"""Gives the pictures of an upload the sidecars that came with them, and tells why any was not used."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO, NamedTuple

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import split_path
from likewise.app.common.text_files import lines_of
from likewise.app.ingest.sidecars import SidecarNames, is_sidecar, is_xmp, said_of, text_of
from likewise.features.decoding.facts.values import MOST_METADATA_BYTES
from likewise.features.decoding.facts.xmp import parse_xmp
from likewise.features.decoding.formats import HEAD_BYTES, looks_like_image
from likewise.storage.records.photos import Json

_NO_PICTURE = "it found no picture among the files. Add it together with its picture"
_AMBIGUOUS = "several files have its name or its picture's. Add them apart, or each in its folder"


class _Pair(NamedTuple):
    """Positions among the files of an upload."""

    picture: int
    sidecar: int
    is_of_a_raw: bool


class UploadedSidecars:
    """The sidecars among the files of one request. A file is named by its position."""

    def __init__(self, paths: Sequence[str], files: Sequence[BinaryIO]) -> None:
        places = list(map(split_path, paths))
        self._files, self._names = files, [name for _, name in places]
        # A picture is known by its content, whatever its name.
        self.positions = {
            n
            for n, name in enumerate(self._names)
            if is_sidecar(name) and not looks_like_image(self._content(n, HEAD_BYTES))
        }
        self._flaws = {n: self._flaw_of(n) for n in self.positions}
        self._of_picture, self._served = (
            defaultdict[int, list[_Pair]](list),
            defaultdict[int, list[int]](list),
        )
        counts = Counter(places)
        self._ambiguous = {n for n, place in enumerate(places) if counts[place] > 1}
        for pair in _pairs(paths):
            if pair.picture in self._ambiguous or pair.sidecar in self._ambiguous:
                self._ambiguous.add(pair.sidecar)
            elif pair.sidecar in self.positions:
                self._of_picture[pair.picture].append(pair)
                self._served[pair.sidecar].append(pair.picture)

    def said_of(self, picture: int) -> Json | None:
        pairs = self._of_picture[picture]
        sidecars = [(self._names[n], text_of(self._content(n)), is_of_a_raw) for _, n, is_of_a_raw in pairs]
        return said_of(self._names[picture], sidecars)

    def fate(self, sidecar: int, ids: Mapping[int, int | None]) -> int | str:
        """Gives the first image that a sidecar was used for, or why it was not. `ids` are by position."""
        # A Live Photo's clip shares its photo's sidecar.
        served = sorted(
            self._served[sidecar], key=lambda n: not looks_like_image(self._content(n, HEAD_BYTES))
        )
        if flaw := self._flaws[sidecar]:
            return flaw
        if not served:
            return _AMBIGUOUS if sidecar in self._ambiguous else _NO_PICTURE
        refused = f"its picture, {self._names[served[0]]}, was refused"
        return next(filter(None, map(ids.get, served)), refused)

    def _content(self, position: int, most: int = MOST_METADATA_BYTES + 1) -> bytes:
        self._files[position].seek(0)
        return self._files[position].read(most)

    def _flaw_of(self, position: int) -> str | None:
        name, content = self._names[position], self._content(position)
        kind = "XMP" if is_xmp(name) else "JSON"
        if len(content) > MOST_METADATA_BYTES:
            return f"it is larger than {MOST_METADATA_BYTES // 1_000_000} MB, which no sidecar is"
        try:
            text = "".join(lines_of(content))
            parse_xmp(text) if is_xmp(name) else json.loads(text)
        except InvalidRequest:
            return f"it cannot be read as {kind}: it is not text in UTF-8"
        except (ValueError, RecursionError) as error:
            return f"it cannot be read as {kind}: {error}"
        if said_of("", [(name, text, False)]):
            return None
        if is_xmp(name):
            return "it has no keywords, caption, rating, camera, position, date or rotation"
        return "it is not a photo's sidecar from Google Takeout, or has no date, caption or position"


def travelling_together(paths: Sequence[str]) -> list[list[int]]:
    """Groups the positions of files so that each picture is with its sidecars, and they with theirs."""
    groups = [[n] for n in range(len(paths))]
    for picture, sidecar, _ in _pairs(paths):
        small, large = sorted((groups[picture], groups[sidecar]), key=len)
        if small is not large:
            large += small
            for n in small:
                groups[n] = large
    return [sorted(group) for group in {id(group): group for group in groups}.values()]


def _pairs(paths: Sequence[str]) -> Iterator[_Pair]:
    by_folder = defaultdict[str, list[tuple[str, int]]](list)
    for position, (folder, name) in enumerate(map(split_path, paths)):
        by_folder[folder].append((name, position))
    for files in by_folder.values():
        positions = dict(files)
        sidecars = SidecarNames(positions)
        for name, position in files:
            if not is_sidecar(name):
                yield from (_Pair(position, *found) for found in sidecars.of(name, positions.get))
