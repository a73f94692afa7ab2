"""Recognises the "no image" picture that a failing server gives in place of many."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from likewise.app.analysis.analyser import Analyser
from likewise.app.common import limits
from likewise.app.shop.feeds.feed import Feed, Showing
from likewise.app.shop.feeds.fetching import Fetched
from likewise.features.duplicates.comparison import distance
from likewise.features.errors import UndecodableImage
from likewise.storage.blobs.base import BlobStore
from likewise.storage.errors import BlobMissing
from likewise.storage.records.images import Brief

Look = NDArray[np.uint8]
"""A picture in 32 by 32 pixels, by which it is recognised in another size or encoding."""

_CROWD = 5  # Fewer products may well share a photo.
_ALIKE, _UNLIKE = 16, 64  # distances between looks
_LOOKS_COMPARED = 100  # of the latest new pictures
_LOOKS_KEPT = 10
_REPLACEMENTS_KEPT = 1_000


class Placeholders:
    """Content is one if it arrives for several different images: pictures do not become the same.

    A server may resize or encode it anew for each address, so it is also known by its look.
    """

    def __init__(self, analyser: Analyser, thumbnails: BlobStore, memory: Mapping[str, Any]) -> None:
        self._analyser, self._thumbnails = analyser, thumbnails
        self._hashes: set[str] = set(memory.get("hashes", ()))
        self._known = [np.frombuffer(bytes.fromhex(look), np.uint8) for look in memory.get("looks", ())]
        self._replaced: dict[str, int] = dict(memory.get("replaced", ()))
        self._latest = deque[tuple[Look, Brief]](maxlen=_LOOKS_COMPARED)
        self.doubted: set[str] = set()  # A server that fails widely may have several placeholders.
        self.accepted: int | None = memory.get("accepted")  # the image that most products do share

    def memory(self) -> dict[str, Any]:
        """Gives what the next sync starts from. A placeholder may come for one image a night."""
        return {
            "hashes": sorted(self._hashes),
            "looks": [look.tobytes().hex() for look in self._known[-_LOOKS_KEPT:]],
            "replaced": list(self._replaced.items())[-_REPLACEMENTS_KEPT:],
            "accepted": self.accepted,
        }

    def note(self, replacements: Sequence[tuple[Fetched, Brief]], asked: int) -> None:
        """Notes that each of these files would take that image's place, out of so many `asked` for."""
        files, before = [fetched for fetched, _ in replacements], (len(self._hashes), len(self._known))
        looks = self._analyser.map(self._look_of_file, files)
        for (fetched, image), look in zip(replacements, looks, strict=True):
            if is_repeated := self._replaced.setdefault(fetched.sha256, image.id) != image.id:
                self._hashes.add(fetched.sha256)
            if look is None or self._is_known(look):
                continue
            if is_repeated or self._came_for_another(look, image):
                self._known.append(look)
            else:
                self._latest.append((look, image))
        if (len(self._hashes), len(self._known)) != before:
            found = self.among(files)
            if sum(fetched.sha256 in found for fetched in files) >= max(_CROWD, asked / 3):
                self.doubted.update(fetched.sha256 for fetched in files)

    def among(self, files: Sequence[Fetched]) -> set[str]:
        """Gives the hashes of those that are placeholders."""
        others = [fetched for fetched in files if fetched.sha256 not in self._hashes] if self._known else []
        looks = zip(others, self._analyser.map(self._look_of_file, others), strict=True)
        return self._hashes | {one.sha256 for one, look in looks if look is not None and self._is_known(look)}

    def _is_known(self, look: Look) -> bool:
        return any(distance(look, known) <= _ALIKE for known in self._known)

    def _came_for_another(self, look: Look, image: Brief) -> bool:
        """Products that looked alike before, such as screws of two lengths, may well do so again."""
        other = next((other for new, other in self._latest if distance(look, new) <= _ALIKE), image)
        if other.id == image.id:
            return False
        try:
            with self._thumbnails.open(image.sha256) as first, self._thumbnails.open(other.sha256) as second:
                return distance(self._look_of(first.read()), self._look_of(second.read())) > _UNLIKE
        except (BlobMissing, UndecodableImage):
            return False

    def _look_of_file(self, fetched: Fetched) -> Look | None:
        with suppress(OSError, UndecodableImage):
            if (size := fetched.path.stat().st_size) <= limits.FILE_BYTES:
                with self._analyser.holding(size):
                    return self._look_of(fetched.path.read_bytes())
        return None

    def _look_of(self, content: bytes) -> Look:
        pixels = self._analyser.decoders.decode(content, side=256).pixels
        return np.asarray(Image.fromarray(pixels).resize((32, 32), Image.Resampling.BILINEAR)).ravel()


def named_for_most(showings: Sequence[Showing], earlier: Mapping[int, int]) -> str | None:
    """Finds a picture that the feed itself gives most products in place of their different first ones."""
    firsts = [showing for showing in showings if showing.is_first]
    replaced = defaultdict[str, set[int]](set)
    for showing in firsts:
        if showing.number in earlier:
            replaced[showing.picture].add(earlier[showing.number])
    return next((picture for picture, ids in replaced.items() if len(ids) > max(2, len(firsts) / 2)), None)


def shown_for_most(feed: Feed) -> int | None:
    """Finds an image that has become the first picture of most products, each by an address of its own."""
    firsts = [showing.picture for showing in feed.showings if showing.is_first]
    counts = Counter(feed.image_ids[picture] for picture in feed.image_ids.keys() & firsts)
    return next((i for i, count in counts.items() if count >= _CROWD and 2 * count > len(firsts)), None)
