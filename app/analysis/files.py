"""Reads the bytes of an image: its original, wherever that lies, and its thumbnail."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.errors import NotFound
from likewise.app.common.lookups import image_with_id
from likewise.app.common.stores import Stores
from likewise.app.common.text import clean
from likewise.features.decoding.decode import encode_jpeg, turned_jpeg
from likewise.features.errors import NeedsMemory
from likewise.storage.blobs.base import content_hash
from likewise.storage.errors import BlobMissing, StorageError
from likewise.storage.records import locations
from likewise.storage.records.images import Image
from likewise.storage.records.locations import Location
from likewise.storage.records.trash import Trashed

_PREVIEW_SIDE = 1_600
_PREVIEW_SHORT_SIDE = 800
_LONGEST_PREVIEW = 16_384  # Phones draw nothing longer.


@dataclass(frozen=True)
class ImageFiles:
    stores: Stores
    analyser: Analyser

    def open_original(self, image_id: int, preferred: Location | None = None) -> tuple[Image, BinaryIO]:
        """Opens the original, in the store or in its folder. The caller closes the file."""
        with self.stores.database.reading() as tx:
            image = image_with_id(tx, image_id)
            places = sorted(locations.of_image(tx, image_id), key=lambda place: place != preferred)
        return image, self.open_among(image, places)

    def open_among(self, image: Image | Trashed, places: Iterable[Location]) -> BinaryIO:
        if image.uploaded:
            try:
                with suppress(BlobMissing):
                    return self.stores.originals.open(image.sha256)
            except OSError as error:
                fault = f"Image {image.id}'s original cannot be read: {error.strerror}."
                raise StorageError(fault) from error
        for place in places:
            with suppress(OSError):
                path = place.path
                status = path.stat()
                untouched = (status.st_size, status.st_mtime_ns) == (place.byte_size, place.modified_ns)
                same_size = status.st_size == image.byte_size
                if untouched or (same_size and content_hash(path.read_bytes()) == image.sha256):
                    return path.open("rb")
        if image.uploaded:
            raise NotFound(f"The original of image {image.id} is lost. Upload the file again.")
        raise NotFound(
            f"The file of image {image.id} has moved, has changed or is offline. Import its folder again."
        )

    def path_of(self, image_id: int) -> str | None:
        """Returns an imported image's path, for someone at the machine itself. No route shows it."""
        with self.stores.database.reading() as tx:
            return next((clean(str(place.path)) for place in locations.of_image(tx, image_id)), None)

    def original(self, image_id: int) -> bytes:
        with self.open_original(image_id)[1] as file:
            return file.read()

    def best_available(self, image_id: int) -> bytes:
        """Reads the original, or the thumbnail while that is offline. Both are shown after `turn_of`."""
        try:
            return self.original(image_id)
        except NotFound:
            return self._stored_thumbnail(image_id)[1]

    def turn_of(self, image_id: int) -> int:
        """Returns the turn with which to decode the image's file, as its sidecar asks."""
        with self.stores.database.reading() as tx:
            return image_with_id(tx, image_id).turn

    def preview(self, image_id: int) -> bytes | None:
        """Makes a JPEG that fills a screen, or None while the original is offline."""
        try:
            image, file = self.open_original(image_id)
        except NotFound:
            return None
        # A panorama or a long screenshot gets a longer side, so that it can be read.
        short, long = sorted((image.width, image.height))
        side = min(max(_PREVIEW_SIDE, round(_PREVIEW_SHORT_SIDE * long / short)), _LONGEST_PREVIEW)
        with file, self.analyser.holding(image.byte_size):
            content = file.read()
            try:
                picture = self.analyser.decoders.decode(content, side=side, turn=image.turn)
            except NeedsMemory:
                picture = self.analyser.decoders.decode(content, side=_PREVIEW_SIDE, turn=image.turn)
            return encode_jpeg(picture.pixels)

    def thumbnail(self, image_id: int) -> tuple[Image, bytes]:
        """Reads the thumbnail, a JPEG, which is made again from the original if the cache has lost it."""
        image, stored = self._stored_thumbnail(image_id)
        return image, turned_jpeg(stored, image.turn)

    def _stored_thumbnail(self, image_id: int) -> tuple[Image, bytes]:
        with self.stores.database.reading() as tx:
            image = image_with_id(tx, image_id)
        return image, self.cached_thumbnail(image.sha256, lambda: self.open_original(image_id)[1])

    def cached_thumbnail(self, sha256: str, open_original: Callable[[], BinaryIO]) -> bytes:
        with suppress(BlobMissing), self.stores.thumbnails.open(sha256) as file:
            return file.read()
        with open_original() as file:
            made = encode_jpeg(self.analyser.decoders.decode(file.read()).pixels)
        with suppress(StorageError):
            self.stores.thumbnails.put(sha256, made)
        return made
