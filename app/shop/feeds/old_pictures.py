"""Keeps a product's old pictures where its new ones cannot be had, or are a server's placeholder."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from likewise.app.analysis.analyser import Analyser
from likewise.app.common import limits
from likewise.app.shop.feeds.feed import NO_PICTURE, Feed
from likewise.app.shop.feeds.fetching import Fetched
from likewise.features.duplicates.comparison import distance
from likewise.features.errors import UndecodableImage
from likewise.storage.blobs.base import BlobStore
from likewise.storage.errors import BlobMissing
from likewise.storage.records.feeds import Member
from likewise.storage.records.images import Brief

Look = NDArray[np.uint8]
"""A picture in 32 by 32 pixels, by which it is recognised in another size or encoding."""

_CROWD = 5  # Fewer products may well share a photo.
_ALIKE, _UNLIKE = 16, 64  # distances between looks
_LOOKS_COMPARED = 100  # of the latest new pictures
_LOOKS_KEPT = 10
_REPLACEMENTS_KEPT = 1_000


class OldPictures:
    """Matches the pictures that a feed names with the images that its products had."""

    def __init__(self, feed: Feed, before: Mapping[int, Member], sharing: Iterable[tuple[str, int]]) -> None:
        """`before` has the feed's images so far. `sharing` pairs products with their variants' images."""
        self._feed = feed
        self.of_products: dict[str, list[int]] = {}
        self._in_place_of: dict[int, int] = {}  # by the number of a showing that is not that image
        for product, image_id in sorted({*sharing, *((member.product, i) for i, member in before.items())}):
            if image_id in before and not before[image_id].dropped:
                self.of_products.setdefault(product, []).append(image_id)

    def of(self, product: str) -> Sequence[int]:
        return self.of_products.get(product, ())

    def match(self, hints: Mapping[int, int]) -> None:
        """Goes by the `hints`, and gives a product's other new pictures its other images, in their order."""
        taken, unmatched = set(), []
        for showing in self._feed.showings:
            settled = self._feed.image_ids.get(showing.picture)
            if (hint := hints.get(showing.number, settled)) is None:
                unmatched.append(showing)
            elif hint != settled:
                self._in_place_of[showing.number] = hint
            taken |= {(showing.product, hint), (showing.product, settled)}
        for showing in unmatched:
            free = (old for old in self.of(showing.product) if (showing.product, old) not in taken)
            if image_id := next(free, None):
                self._in_place_of[showing.number] = image_id
                taken.add((showing.product, image_id))

    def named_for_most(self) -> str | None:
        """Finds a picture that the feed itself gives most products in place of their different first ones."""
        firsts = [showing for showing in self._feed.showings if showing.is_first]
        replaced = defaultdict[str, set[int]](set)
        for showing in firsts:
            if showing.number in self._in_place_of:
                replaced[showing.picture].add(self._in_place_of[showing.number])
        return next((one for one, ids in replaced.items() if len(ids) > max(2, len(firsts) / 2)), None)

    def shown_for_most(self) -> int | None:
        """Finds an image that has become most products' first picture, each by an address of its own."""
        firsts = [showing.picture for showing in self._feed.showings if showing.is_first]
        counts = Counter(self._feed.image_ids[picture] for picture in self._feed.image_ids.keys() & firsts)
        return next((i for i, count in counts.items() if count >= _CROWD and 2 * count > len(firsts)), None)

    def at_stake(self) -> dict[str, int]:
        """Gives, by picture, the image that its product would lose if other content came for it."""
        feed, earlier = self._feed, sorted(self._in_place_of.items())
        return {feed.showings[n].picture: i for n, i in earlier if not feed.pictures_of[i]} | feed.image_ids

    def stand_in(self, excused: Collection[str]) -> None:
        """Lets them show the variants of each picture that is neither settled nor `excused`."""
        feed, kept, failed = self._feed, defaultdict[str, list[int]](list), []
        for showing in feed.showings:
            if showing.picture in feed.image_ids:
                kept[showing.product].append(feed.image_ids[showing.picture])
            elif showing.picture not in excused:
                failed.append(showing)
        bare = {showing.product: showing for showing in reversed(failed) if showing.product not in kept}
        for showing in failed:
            own = kept[showing.product]
            old = self._in_place_of.get(showing.number, own[0] if own else None)
            # Even without a picture of their own, its SKUs must find the product and pass a filter.
            if old and (showing.names or old not in own):
                feed.stand_ins[old].append(showing)
                own.append(old)
        for product, showing in bare.items():
            for image_id in set(self.of(product)).difference(kept[product]):
                feed.stand_ins[image_id].append(showing._replace(names=[]))  # One image gets the names.
            if showing.picture == NO_PICTURE and kept[product]:
                cause = f"the product {product[:200]!r} keeps its old pictures, unless you add --force."
                feed.note(showing.line, cause)


class Placeholders:
    """Recognises a "no image" picture: it arrives for several different images, as no real one does.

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
