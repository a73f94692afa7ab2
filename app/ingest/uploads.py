"""Adds files that a client sends, and replaces an image's picture."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import BinaryIO, Literal, cast

import sqlalchemy as sa

from likewise.app.analysis.analyser import Analyser
from likewise.app.analysis.files import ImageFiles
from likewise.app.common import limits
from likewise.app.common.errors import Conflict, InvalidRequest, TooLarge
from likewise.app.common.lookups import image_with_id
from likewise.app.common.stores import Stores
from likewise.app.common.text import clean, sentence
from likewise.app.images import catalogue
from likewise.app.images.images import read_image
from likewise.app.images.photos import renew_facts
from likewise.app.images.records import discard_unused, note_copies
from likewise.app.images.schemas import Image
from likewise.app.ingest.arrivals import Arrival, admit, put_in_place, recover
from likewise.app.ingest.rereading import Rereader
from likewise.app.ingest.schemas import UploadItem
from likewise.app.ingest.sources.edits import edit_of
from likewise.app.ingest.sources.storing import SourceArrival
from likewise.app.ingest.sources.uploads import UploadedSources
from likewise.app.ingest.uploaded_sidecars import UploadedSidecars
from likewise.app.lenses.backfill import store_for_images
from likewise.app.lenses.scheduling import needed_by_any, schedule_builds
from likewise.features.errors import UndecodableImage
from likewise.features.sources.formats import SourceFormat
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash, file_hash, is_sound
from likewise.storage.errors import StorageError
from likewise.storage.records import images, locations, photos, sources, tags, trash
from likewise.storage.records.catalogue import CatalogueFields, put, put_many


@dataclass(frozen=True)
class Upload:
    filename: str
    file: BinaryIO
    fields: CatalogueFields = field(default_factory=CatalogueFields)
    modified: datetime | None = None  # in UTC
    sidecar_facts: photos.Json | None = None
    may_be_a_source: bool = True  # If not, a video is refused, and a TIFF is its first page.

    def size(self) -> int:
        if (size := self.file.seek(0, os.SEEK_END)) > limits.FILE_BYTES:
            raise TooLarge(sentence(limits.FILE_TOO_LARGE))
        return size

    def content(self) -> bytes:
        self.file.seek(0)
        return self.file.read()

    def accepted(self, image_id: int, status: Literal["created", "duplicate", "sidecar"]) -> UploadItem:
        return UploadItem(filename=clean(self.filename), status=status, id=image_id, error=None)

    def rejected(self, cause: object) -> UploadItem:
        return UploadItem(filename=clean(self.filename), status="rejected", id=None, error=sentence(cause))


@dataclass(frozen=True)
class Uploads:
    stores: Stores
    analyser: Analyser
    after_write: Callable[[], None]

    def add_with_sidecars(self, uploads: Sequence[Upload]) -> list[UploadItem]:
        """Adds the pictures among the files, each with what its sidecars among them say."""
        sidecars = UploadedSidecars([one.filename for one in uploads], [one.file for one in uploads])
        pictures = {
            n: replace(one, sidecar_facts=sidecars.said_of(n))
            for n, one in enumerate(uploads)
            if n not in sidecars.positions
        }
        outcomes = dict(zip(pictures, self.add(list(pictures.values())), strict=True))
        ids = {n: outcome.id for n, outcome in outcomes.items()}
        for n in sidecars.positions:
            fate, one = sidecars.fate(n, ids), uploads[n]
            outcomes[n] = one.accepted(fate, "sidecar") if isinstance(fate, int) else one.rejected(fate)
        return [outcomes[n] for n in range(len(uploads))]

    def add(self, uploads: Sequence[Upload]) -> list[UploadItem]:
        """Adds the files, and returns an outcome for each. They are on disk before their rows are."""
        for upload in uploads:
            catalogue.check(upload.fields)
        formats = list(map(self._source_format, uploads))
        # The pictures do not wait for the videos.
        pictures = [one for one, of in zip(uploads, formats, strict=True) if not of]
        outcomes = iter(self._add_pictures(pictures, is_all=len(uploads) == 1) if pictures else ())
        return [
            self._add_source(one, of) if of else next(outcomes)
            for one, of in zip(uploads, formats, strict=True)
        ]

    def _source_format(self, upload: Upload) -> SourceFormat | None:
        return self._sources.format_of(upload.file) if upload.may_be_a_source else None

    @property
    def _sources(self) -> UploadedSources:
        return UploadedSources(self.stores, self.analyser)

    def _add_source(self, upload: Upload, file_format: SourceFormat) -> UploadItem:
        sha256 = file_hash(upload.file)
        with self.stores.database.reading() as tx:
            is_known = images.by_hash(tx, sha256) or trash.by_hashes(tx, [sha256])
        try:
            source = None if is_known else self._read_source(upload, file_format, sha256)
        except UndecodableImage as refusal:
            return upload.rejected(refusal)

        def store(tx: sa.Connection) -> int:
            if source is None:
                raise Conflict(f"{clean(upload.filename)} was deleted meanwhile. Upload it again.")
            return source.store(tx)

        with self._tidied_on_failure() as stored:
            stored.add(sha256)
            if not is_sound(self.stores.originals, sha256):
                self.stores.originals.put_file(sha256, upload.file)
            with self.stores.database.writing() as tx:
                self._keep_originals({sha256: upload})
                outcome = self._record(tx, upload, sha256, store)
                _record_sidecars(tx, [upload], [outcome])
        if source:
            source.tidy()
        if outcome.id is None:
            discard_unused(self.stores, stored)
        self.after_write()
        return outcome

    def _read_source(self, upload: Upload, file_format: SourceFormat, sha256: str) -> SourceArrival:
        reading = self._sources.read(upload.file, file_format, sha256)
        size = upload.file.seek(0, os.SEEK_END)
        return SourceArrival.of(reading, upload.filename, size, upload.modified, uploaded=True)

    def _add_pictures(self, uploads: Sequence[Upload], *, is_all: bool) -> list[UploadItem]:
        if is_all:
            uploads[0].size()  # with nothing else to accept, the request itself is too large
        with self.stores.database.reading() as tx:
            descriptors = needed_by_any(tx)
        with self._tidied_on_failure() as stored:
            prepared = list(self.analyser.map(partial(self._prepare, descriptors, stored), uploads))
            with self.stores.database.writing() as tx:
                pairs = list(zip(uploads, prepared, strict=True))
                self._keep_originals({a.facts.sha256: one for one, a in pairs if isinstance(a, Arrival)})
                outcomes = [
                    self._record_picture(tx, one, a) if isinstance(a, Arrival) else a for one, a in pairs
                ]
                schedule_builds(tx, [item.vectors for item in prepared if isinstance(item, Arrival)])
                described = _record_sidecars(tx, uploads, outcomes)
        if described:
            Rereader(ImageFiles(self.stores, self.analyser)).turn(described)
        if any(outcome.id is None for outcome in outcomes):
            discard_unused(self.stores, stored)
        self.after_write()
        return outcomes

    def upsert(self, upload: Upload) -> Image:
        """Adds the file under its external id, or makes it the picture of the image with that id."""
        catalogue.check(upload.fields)
        sha256 = file_hash(upload.file)
        with self.stores.database.reading() as tx:
            holder, twin = catalogue.other_holder(tx, upload.fields, None), images.by_hash(tx, sha256)
        if holder is None:
            [outcome] = self.add([upload])
            if outcome.id is None:
                raise (Conflict if twin else InvalidRequest)(outcome.error)
            return self._image(outcome.id)
        if not twin or twin.id != holder:
            self.replace(holder, upload)
            with self.stores.database.reading() as tx:  # In a new version, another page may come first.
                holder = catalogue.other_holder(tx, upload.fields, None) or holder
        with self.stores.database.writing() as tx:
            catalogue.describe(tx, holder, upload.fields, {})
        return self._image(holder)

    def replace(self, image_id: int, upload: Upload) -> Image:
        """Replaces the picture. The image keeps its id, name, tags and marks; an imported file stays."""
        with self.stores.database.reading() as tx:
            image, descriptors = image_with_id(tx, image_id), needed_by_any(tx)
        if file_format := self._source_format(upload):
            return self._replace_with_source(image, upload, file_format)
        if image.source_id:
            raise Conflict(
                f"Image {image_id} is a part of “{image.name}”. Replace that with a video or a document."
            )
        with self._tidied_on_failure() as stored:
            with self.analyser.holding(upload.size()):
                content = upload.content()
                arrival = self._stored(upload, content, content_hash(content), descriptors, stored)
            with self.stores.database.writing() as tx:
                image = image_with_id(tx, image_id)
                if (twin := images.by_hash(tx, arrival.facts.sha256)) and twin.id != image_id:
                    raise Conflict(f"Image {twin.id} has these very bytes already.")
                self._keep_originals({arrival.facts.sha256: upload})
                tags.adopt_keywords(tx, image_id)
                if not twin:
                    locations.detach(tx, [image_id])
                    photos.put_uploaded_sidecars(tx, {image_id: None})
                put_in_place(tx, image, arrival)
                schedule_builds(tx, [arrival.vectors])
                if not twin:
                    note_copies(tx, [image_id])
                    renew_facts(tx, [image_id])
                    images.keep_out(tx, [image.sha256])
        discard_unused(self.stores, {image.sha256})
        return self._image(image_id)

    def _replace_with_source(self, image: images.Image, upload: Upload, file_format: SourceFormat) -> Image:
        """Replaces the image's whole file. Returns the image, or the file's first if it has not remained."""
        if (sha256 := file_hash(upload.file)) == self._image(image.file_id).sha256:
            self._add_source(replace(upload, fields=CatalogueFields()), file_format)
            return self._image(image.id)
        source = self._read_source(upload, file_format, sha256)
        edit = edit_of(image.id, source.reading)
        first = edit.earlier[0]
        if 0 not in edit.kept and first not in edit.kept.values():  # It has the file's external id.
            edit.kept[0] = first
        source = replace(source, edit=edit)
        with self._tidied_on_failure() as stored:
            stored.add(sha256)
            self.stores.originals.put_file(sha256, upload.file)
            with self.stores.database.writing() as tx:
                if image_with_id(tx, first.id).sha256 != first.sha256:
                    raise Conflict(f"Image {image.id} was replaced meanwhile.")
                if twin := images.by_hash(tx, sha256) or next(iter(trash.by_hashes(tx, [sha256])), None):
                    raise Conflict(f"Image {twin.id} has these very bytes already.")
                self._keep_originals({sha256: upload})
                for kept in edit.kept.values():
                    tags.adopt_keywords(tx, kept.id)
                locations.detach(tx, [first.id])
                photos.put_uploaded_sidecars(tx, {first.id: None})
                put(tx, first.id, {"external_id": None})
                put(tx, first_id := source.store(tx), {"external_id": first.external_id})
                images.keep_out(tx, [first.sha256])
        source.tidy()
        self.after_write()
        return self._image(image.id if image in edit.kept.values() else first_id)

    def _image(self, image_id: int) -> Image:
        with self.stores.database.reading() as tx:
            return read_image(tx, image_id)

    @contextmanager
    def _tidied_on_failure(self) -> Iterator[set[str]]:
        """Collects the hashes of stored bytes. Without rows, they would hold space that may be lacking."""
        stored: set[str] = set()
        try:
            yield stored
        except Exception:
            with suppress(StorageError):
                discard_unused(self.stores, set(stored))
            raise

    def _prepare(self, descriptors: list[str], stored: set[str], upload: Upload) -> Arrival | UploadItem:
        try:
            with self.analyser.holding(upload.size()):
                sha256 = content_hash(content := upload.content())
                with self.stores.database.reading() as tx:
                    known = images.by_hash(tx, sha256)
                # Uploading a file again mends a damaged original.
                adds_nothing = known and known.uploaded and not upload.fields
                if known and adds_nothing and is_sound(self.stores.originals, sha256):
                    return upload.accepted(known.id, "duplicate")
                return self._stored(upload, content, sha256, descriptors, stored)
        except (UndecodableImage, TooLarge) as refusal:
            return upload.rejected(refusal)

    def _stored(
        self, upload: Upload, content: bytes, sha256: str, descriptors: list[str], stored: set[str]
    ) -> Arrival:
        analysis = self.analyser.analyse(content, descriptors)
        stored.add(sha256)
        self.stores.originals.put(sha256, content)
        self.stores.thumbnails.put(sha256, analysis.thumbnail)
        return Arrival.of(analysis, upload.filename, sha256, len(content), upload.modified, uploaded=True)

    def _record_picture(self, tx: sa.Connection, upload: Upload, item: Arrival) -> UploadItem:
        sha256 = item.facts.sha256
        return self._record(tx, upload, sha256, lambda tx: admit(tx, [item])[0][sha256], item.vectors)

    def _record(
        self,
        tx: sa.Connection,
        upload: Upload,
        sha256: str,
        store: Callable[[sa.Connection], int],
        vectors: dict[str, Vectors] | None = None,
    ) -> UploadItem:
        """Gives the upload's fields to the image with its bytes, which `store` adds if there is none."""
        wanted = upload.fields.get("external_id")
        is_restored = bool(recover(tx, [sha256]))
        known = images.by_hash(tx, sha256)
        if holder := catalogue.other_holder(tx, upload.fields, known.id if known else None):
            hint = f"To replace its picture, PUT /images/{holder}/file"
            return upload.rejected(f"image {holder} has the external id {wanted!r} already. {hint}")
        if known and (clash := catalogue.contradiction(known, upload.fields)):
            return upload.rejected(f"these bytes are image {known.id}, which has another {clash}")
        image_id = known.id if known else store(tx)
        if known:
            images.update(tx, image_id, uploaded=True, missing=False)
            # A watched folder may have brought these bytes, and left the networks for later.
            store_for_images(tx, {image_id: vectors or {}}, {image_id: sha256})
        put(tx, image_id, upload.fields)
        if shared := {name: value for name, value in upload.fields.items() if name != "external_id"}:
            others = sources.with_parts(tx, [image_id]) - {image_id}
            put_many(tx, dict.fromkeys(others, cast("CatalogueFields", shared)))
        return upload.accepted(image_id, "duplicate" if known and not is_restored else "created")

    def _keep_originals(self, by_hash: Mapping[str, Upload]) -> None:
        """Stores again, under the write lock, the bytes that a deletion or a sweep has taken since."""
        for sha256 in self.stores.originals.absent(by_hash):
            self.stores.originals.put_file(sha256, by_hash[sha256].file)


def _record_sidecars(
    tx: sa.Connection, uploads: Sequence[Upload], outcomes: Sequence[UploadItem]
) -> list[int]:
    """Stores what the uploads' sidecars say, and returns their images. Each replaces one of its kind."""
    given = [(item.id, one.sidecar_facts) for one, item in zip(uploads, outcomes, strict=True) if item.id]
    # A repeat's image may have been deleted since it was recognised.
    ids = list(images.briefs(tx, [image_id for image_id, facts in given if facts]))
    said = dict.fromkeys(ids, photos.Json()) | photos.of_uploaded_sidecars(tx, ids)
    for image_id, facts in given:
        if facts and image_id in said:
            said[image_id] = said[image_id] | facts
    photos.put_uploaded_sidecars(tx, said)
    renew_facts(tx, ids)
    return ids
