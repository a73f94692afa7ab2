"""Reads the bytes of an image: its original, wherever that lies, and its thumbnail."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.errors import NotFound
from likewise.app.common.lookups import image_with_id
from likewise.app.common.stores import Stores
from likewise.app.common.text import clean, sentence
from likewise.features.decoding.decode import encode_jpeg, turned_jpeg
from likewise.features.errors import FileUnreadable, MissingDecoder, NeedsMemory
from likewise.features.sources.formats import format_named
from likewise.features.sources.reading import still
from likewise.storage.blobs.base import content_hash, file_hash
from likewise.storage.errors import BlobMissing, StorageError
from likewise.storage.records import locations
from likewise.storage.records.images import Image
from likewise.storage.records.locations import Location
from likewise.storage.records.trash import Trashed

# A cache lets all threads that miss at once do the work. With several locks, few files wait for another.
_HASHING = [threading.Lock() for _ in range(64)]

_PREVIEW_SIDE = 1_600
_PREVIEW_SHORT_SIDE = 800
_LONGEST_PREVIEW = 16_384  # Phones draw nothing longer.


@dataclass(frozen=True)
class ImageFiles:
    stores: Stores
    analyser: Analyser

    def open_original(self, image_id: int, preferred: Location | None = None) -> tuple[Image, BinaryIO]:
        """Opens the original, in the store or in its folder. The caller closes the file.

        That of a shot or a page is the whole video or document.
        """
        image, file, places = self._with_file(image_id)
        places.sort(key=lambda place: place != preferred)
        if image.source_id:
            return image, _opened(file, self._path_among(file, places))
        return image, self._open_among(file, places)

    def source_path(self, image_id: int) -> tuple[Image, Path]:
        """Finds an image's original as a local file, which for one in an object store is a copy."""
        image, file, places = self._with_file(image_id)
        return image, self._path_among(file, places)

    def _with_file(self, image_id: int) -> tuple[Image, Image, list[Location]]:
        """Reads an image, the one that stands for its file, and that one's locations."""
        with self.stores.database.reading() as tx:
            image = image_with_id(tx, image_id)
            file = image if image.file_id == image.id else image_with_id(tx, image.file_id)
            return image, file, locations.of_image(tx, file.id)

    def _open_among(self, file: Image | Trashed, places: Iterable[Location]) -> BinaryIO:
        if file.uploaded:
            with suppress(BlobMissing), _as_storage_error(file):
                return self.stores.originals.open(file.sha256)
        return _opened(file, _intact_path(file, places))

    def _path_among(self, file: Image | Trashed, places: Iterable[Location]) -> Path:
        if file.uploaded:
            with suppress(BlobMissing), _as_storage_error(file):
                return self.stores.originals.path_of(file.sha256)
        return _intact_path(file, places)

    def picture_among(
        self, file: Image | Trashed, places: Iterable[Location], format_name: str, within: Any
    ) -> bytes:
        """Reads a picture's file, or makes one of the shot or the page that is `within` a source."""
        if within is None:
            with self._open_among(file, places) as opened:
                return opened.read()
        path, file_format = self._path_among(file, places), format_named(format_name)
        try:
            return self.analyser.decoders.decode(path, work=still, file_format=file_format, within=within)
        except (FileUnreadable, MissingDecoder) as error:
            raise NotFound(f"The file of image {file.id} cannot be read. {sentence(error)}") from None

    def path_of(self, image_id: int) -> str | None:
        """Returns an imported image's path, for someone at the machine itself. No route shows it."""
        with suppress(NotFound):
            return next((clean(str(place.path)) for place in self._with_file(image_id)[2]), None)
        return None

    def original(self, image_id: int) -> bytes:
        """Gives the image's picture as a file: its original, or a still of its shot or page."""
        return self.with_original(image_id)[1]

    def with_original(self, image_id: int) -> tuple[Image, bytes]:
        image, file, places = self._with_file(image_id)
        return image, self.picture_among(file, places, image.format, image.within)

    def best_available(self, image_id: int) -> bytes:
        """Reads the original, or the thumbnail while that is offline. Both are shown after `turn_of`."""
        try:
            return self.original(image_id)
        except NotFound:
            return self._stored_thumbnail(image_id)[1]

    def for_describing(self, image_id: int) -> tuple[bytes, str]:
        """Gives `best_available`, and a hash that is the image's own only if that is its original."""
        try:
            image, content = self.with_original(image_id)
        except NotFound:
            return self._stored_thumbnail(image_id)[1], ""
        return content, image.sha256 if image.source_id else content_hash(content)

    def turn_of(self, image_id: int) -> int:
        """Returns the turn with which to decode the image's file, as its sidecar asks."""
        with self.stores.database.reading() as tx:
            return image_with_id(tx, image_id).turn

    def preview(self, image_id: int) -> bytes | None:
        """Makes a JPEG that fills a screen, or None while the original is offline."""
        with self.stores.database.reading() as tx:
            image = image_with_id(tx, image_id)
        # A panorama or a long screenshot gets a longer side, so that it can be read.
        short, long = sorted((image.width, image.height))
        side = min(max(_PREVIEW_SIDE, round(_PREVIEW_SHORT_SIDE * long / short)), _LONGEST_PREVIEW)
        with self.analyser.holding(image.picture_bytes):
            try:
                content = self.original(image_id)
            except NotFound:
                return None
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
        return image, self.cached_thumbnail(image.sha256, lambda: self.original(image_id))

    def cached_thumbnail(self, sha256: str, original: Callable[[], bytes]) -> bytes:
        with suppress(BlobMissing), self.stores.thumbnails.open(sha256) as file:
            return file.read()
        made = encode_jpeg(self.analyser.decoders.decode(original()).pixels)
        with suppress(StorageError):
            self.stores.thumbnails.put(sha256, made)
        return made


def _intact_path(file: Image | Trashed, places: Iterable[Location]) -> Path:
    for place in places:
        with suppress(OSError):
            status = place.path.stat()
            if (status.st_size, status.st_mtime_ns) == (place.byte_size, place.modified_ns):
                place.path.open("rb").close()
                return place.path
            times = status.st_mtime_ns, status.st_ctime_ns
            if status.st_size == file.byte_size:
                with _HASHING[hash(place.path) % len(_HASHING)]:
                    if _hash_at(place.path, times) == file.sha256:
                        return place.path
    raise _not_found(file)


@lru_cache(64)
def _hash_at(path: Path, _times: tuple[int, int]) -> str:
    """Hashes a file once while its times stay, since each shot and each range of a video asks anew."""
    with path.open("rb") as file:
        return file_hash(file)


def _opened(file: Image | Trashed, path: Path) -> BinaryIO:
    with _as_storage_error(file), suppress(FileNotFoundError):
        return path.open("rb")
    raise _not_found(file)


def _not_found(file: Image | Trashed) -> NotFound:
    if file.uploaded:
        return NotFound(f"The original of image {file.id} is lost. Upload the file again.")
    return NotFound(
        f"The file of image {file.id} has moved, has changed or is offline. Import its folder again."
    )


@contextmanager
def _as_storage_error(file: Image | Trashed) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Image {file.id}'s original cannot be read: {error.strerror}.") from error
