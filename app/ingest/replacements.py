"""Gives an image another file: by its id, or by the user's own."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import sqlalchemy as sa

from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.lookups import image_with_id
from likewise.app.images import catalogue
from likewise.app.images.images import read_image
from likewise.app.images.photos import renew_facts
from likewise.app.images.records import discard_unused, note_copies
from likewise.app.images.schemas import Image
from likewise.app.ingest.arrivals import put_in_place
from likewise.app.ingest.sources.edits import edit_of
from likewise.app.ingest.sources.storing import SourceArrival
from likewise.app.ingest.staging import Staging
from likewise.app.ingest.uploads import Upload, Uploads
from likewise.app.lenses.scheduling import needed_by_any, schedule_builds
from likewise.features.sources.formats import TIFF, SourceFormat
from likewise.storage.blobs.base import content_hash, file_hash
from likewise.storage.records import images, locations, photos, sources, tags, trash
from likewise.storage.records.catalogue import CatalogueFields, fields_of, put_many


@dataclass(frozen=True)
class Replacements:
    uploads: Uploads

    def upsert(self, upload: Upload) -> Image:
        """Adds the file under its external id, or makes it the file of the image with that id."""
        catalogue.check(upload.fields)
        database, sha256 = self.uploads.stores.database, file_hash(upload.file)
        with database.reading() as tx:
            holder, twin = catalogue.other_holder(tx, upload.fields, None), images.by_hash(tx, sha256)
            before = fields_of(tx, sources.whole(tx, [holder])) if holder else {}
        if holder is None:
            [outcome] = self.uploads.add([upload])
            if outcome.id is None:
                raise (Conflict if twin else InvalidRequest)(outcome.error)
            return self._image(outcome.id)
        # Where several pages have external ids, each names its page alone.
        names_the_file = sum(bool(one["external_id"]) for one in before.values()) <= 1
        held = before[holder]
        if not twin or twin.id != holder:
            holder = self.replace(holder, upload, must_remain=not names_the_file).id
        with database.writing() as tx:
            catalogue.describe(tx, holder, upload.fields, {})
            others = sources.whole(tx, [holder]) - {holder} if names_the_file else set()
            for name in upload.fields.keys() - {"external_id"}:
                alike = (i for i in others if before.get(i, held).get(name) == held.get(name))
                put_many(tx, dict.fromkeys(alike, cast("CatalogueFields", {name: upload.fields.get(name)})))
            return read_image(tx, holder)

    def replace(self, image_id: int, upload: Upload, *, must_remain: bool = False) -> Image:
        """Replaces the file. The image keeps its id, name, tags and marks; an imported file stays.

        A shot or a page that the new file lacks goes, and the file's first image is returned in its place.
        """
        with self.uploads.stores.database.reading() as tx:
            image = image_with_id(tx, image_id)
        if file_format := self.uploads.source_format(upload):
            return self._image(self._with_source(image, upload, file_format, must_remain))
        # A picture would take the place of all shots or pages. A TIFF, though, may well have lost the others.
        if image.part or (image.source_id and (must_remain or image.format != TIFF.name)):
            raise Conflict(
                f"Image {image_id} is a part of “{image.name}”. Replace that with a video or a document."
            )
        self._with_picture(image_id, upload)
        return self._image(image_id)

    def _with_picture(self, image_id: int, upload: Upload) -> None:
        stores = self.uploads.stores
        with stores.database.reading() as tx:
            descriptors = needed_by_any(tx)
        with Staging(stores) as staging:
            with self.uploads.analyser.holding(upload.size()):
                sha256 = content_hash(content := upload.content())
                # Before staging, or the bytes of an imported twin would stay in the store.
                with stores.database.reading() as tx:
                    _refuse_twin(tx, image_id, sha256)
                arrival = self.uploads.staged_picture(staging, upload, content, sha256, descriptors)
            with staging.writing() as tx:
                image, is_same = image_with_id(tx, image_id), _refuse_twin(tx, image_id, sha256)
                former = {one.sha256 for one in images.of_file(tx, image_id)}
                staging.afterwards(partial(discard_unused, stores, former))
                tags.adopt_keywords(tx, image_id)
                if not is_same:
                    _leave_file(tx, image)
                put_in_place(tx, image, arrival)
                schedule_builds(tx, [arrival.vectors])
                if not is_same:
                    note_copies(tx, [image_id])
                    renew_facts(tx, [image_id])
                    images.keep_out(tx, [image.sha256])

    def _with_source(
        self, image: images.Image, upload: Upload, file_format: SourceFormat, must_remain: bool
    ) -> int:
        """Returns the image's id if it remains, and else that of the file's first."""
        stores, sha256 = self.uploads.stores, file_hash(upload.file)
        with stores.database.reading() as tx:
            is_same = _refuse_twin(tx, image.file_id, sha256)
            _refuse_trashed(tx, sha256)
        if is_same:
            self.uploads.add([replace(upload, fields=CatalogueFields())])
            return image.id
        with Staging(stores) as staging:
            source = self.uploads.staged_source(staging, upload, file_format, sha256)
            source = replace(source, edit=(edit := edit_of(image.id, source.reading)))
            staging.afterwards(source.tidy)
            if must_remain and all(kept.id != image.id for kept in edit.kept.values()):
                raise Conflict(
                    f"The new file lacks the shot or page with the external id {image.external_id!r}."
                )
            if not edit.kept:
                edit.kept[0] = edit.earlier[0]  # It stands for the file, as a replaced picture does.
            with staging.writing() as tx:
                _refuse_twin(tx, image.file_id, sha256)
                _refuse_trashed(tx, sha256)
                first_id = _store_in_place(tx, source)
        self.uploads.after_write()
        return image.id if any(kept.id == image.id for kept in edit.kept.values()) else first_id

    def _image(self, image_id: int) -> Image:
        with self.uploads.stores.database.reading() as tx:
            return read_image(tx, image_id)


def _store_in_place(tx: sa.Connection, source: SourceArrival) -> int:
    """Stores a new version of a file, and returns its first image's id."""
    earlier = source.edit.earlier
    if (first := image_with_id(tx, earlier[0].id)).sha256 != earlier[0].sha256:
        raise Conflict(f"Image {first.id} was replaced meanwhile.")
    for kept in source.edit.kept.values():
        tags.adopt_keywords(tx, kept.id)
    _leave_file(tx, first)
    first_id = source.store(tx)
    images.keep_out(tx, [first.sha256])
    return first_id


def _leave_file(tx: sa.Connection, image: images.Image) -> None:
    """Parts an image from the paths and the sidecars of its present file."""
    locations.detach(tx, [image.id])
    photos.put_uploaded_sidecars(tx, {image.id: None})


def _refuse_twin(tx: sa.Connection, image_id: int, sha256: str) -> bool:
    """Refuses the bytes of another image, and tells whether they are this one's."""
    if (twin := images.by_hash(tx, sha256)) and twin.id != image_id:
        raise Conflict(f"Image {twin.id} has these very bytes already.")
    return twin is not None


def _refuse_trashed(tx: sa.Connection, sha256: str) -> None:
    for entry in trash.by_hashes(tx, [sha256]):
        raise Conflict(
            f"Image {entry.id} in the trash has these very bytes. Restore it, or delete it for good."
        )
