"""Adds files that a client sends."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import BinaryIO, Literal, Self

import sqlalchemy as sa

from likewise.app.analysis.analyser import Analyser
from likewise.app.analysis.files import ImageFiles
from likewise.app.common import limits
from likewise.app.common.errors import TooLarge
from likewise.app.common.stores import Stores
from likewise.app.common.text import clean, sentence
from likewise.app.images import catalogue
from likewise.app.images.photos import renew_facts
from likewise.app.ingest.arrivals import Arrival, admit, recover
from likewise.app.ingest.rereading import Rereader
from likewise.app.ingest.schemas import UploadItem
from likewise.app.ingest.sources.reading import Reading
from likewise.app.ingest.sources.storing import SourceArrival
from likewise.app.ingest.sources.uploads import read_upload, uploaded_format
from likewise.app.ingest.staging import Staging
from likewise.app.ingest.uploaded_sidecars import UploadedSidecars
from likewise.app.lenses.backfill import store_for_images
from likewise.app.lenses.scheduling import needed_by_any, schedule_builds
from likewise.features.errors import FileUnreadable, UndecodableImage
from likewise.features.sources.formats import TIFF, SourceFormat, source_format_of
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash, file_hash, is_sound
from likewise.storage.records import images, photos
from likewise.storage.records.catalogue import CatalogueFields, put_for_file


@dataclass(frozen=True)
class Upload:
    filename: str
    file: BinaryIO
    fields: CatalogueFields = field(default_factory=CatalogueFields)
    modified: datetime | None = None  # in UTC
    sidecar_facts: photos.Json | None = None
    may_be_a_source: bool = True  # If not, a video is refused, and a TIFF is its first page.

    @classmethod
    def of_a_query(cls, file: BinaryIO) -> Self:
        """Takes a picture to search with. A TIFF with pages is its first."""
        if (found := source_format_of(file)) and found is not TIFF:
            part = "frame" if found.kind == "video" else "page"
            raise UndecodableImage(
                f"a query is one picture, and this is a {found.kind} ({found.name}). "
                f"Search with a picture of one {part}, or add the file and search with one of its images"
            )
        return cls("", file)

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
        formats = list(map(self.source_format, uploads))
        if formats == [None]:
            uploads[0].size()  # with nothing else to accept, the request itself is too large
        # The pictures do not wait for the videos.
        pictures = [one for one, of in zip(uploads, formats, strict=True) if not of]
        added = iter(self._add_pictures(pictures) if pictures else ())
        pairs = zip(uploads, formats, strict=True)
        outcomes = [self._add_source(one, of) if of else next(added) for one, of in pairs]
        self.after_write()
        return outcomes

    def source_format(self, upload: Upload) -> SourceFormat | None:
        return uploaded_format(upload.file, self.analyser) if upload.may_be_a_source else None

    def staged_picture(
        self, staging: Staging, upload: Upload, content: bytes, sha256: str, descriptors: list[str]
    ) -> Arrival:
        """Analyses a picture and stores its bytes. Raises `UndecodableImage`."""
        analysis = self.analyser.analyse(content, descriptors)
        staging.put_picture(sha256, upload.file, content, analysis.thumbnail)
        return Arrival.of(analysis, upload.filename, sha256, len(content), upload.modified, uploaded=True)

    def staged_source(
        self, staging: Staging, upload: Upload, file_format: SourceFormat, sha256: str
    ) -> SourceArrival:
        """Reads a video or a document and stores its bytes. Raises `UndecodableImage`."""
        read_upload(upload.file, reading := Reading(self.stores, self.analyser, file_format, sha256))
        staging.afterwards(reading.discard)
        size = upload.file.seek(0, os.SEEK_END)
        source = SourceArrival.of(reading, upload.filename, size, upload.modified, uploaded=True)
        staging.put_source(sha256, upload.file)
        return source

    def _add_pictures(self, uploads: Sequence[Upload]) -> list[UploadItem]:
        with self.stores.database.reading() as tx:
            descriptors = needed_by_any(tx)
        with Staging(self.stores) as staging:
            prepared = list(self.analyser.map(partial(self._prepare, descriptors, staging), uploads))
            with staging.writing() as tx:
                pairs = zip(uploads, prepared, strict=True)
                outcomes = [_record_picture(tx, one, a) if isinstance(a, Arrival) else a for one, a in pairs]
                schedule_builds(tx, [item.vectors for item in prepared if isinstance(item, Arrival)])
                described = _record_sidecars(tx, uploads, outcomes)
        if described:
            Rereader(ImageFiles(self.stores, self.analyser)).turn(described)
        return outcomes

    def _prepare(self, descriptors: list[str], staging: Staging, upload: Upload) -> Arrival | UploadItem:
        try:
            with self.analyser.holding(upload.size()):
                sha256 = content_hash(content := upload.content())
                with self.stores.database.reading() as tx:
                    known = images.by_hash(tx, sha256)
                # Uploading a file again mends a damaged original.
                adds_nothing = known and known.uploaded and not known.source_id and not upload.fields
                if known and adds_nothing and is_sound(self.stores.originals, sha256):
                    return upload.accepted(known.id, "duplicate")
                return self.staged_picture(staging, upload, content, sha256, descriptors)
        except (UndecodableImage, TooLarge) as refusal:
            return upload.rejected(refusal)

    def _add_source(self, upload: Upload, file_format: SourceFormat) -> UploadItem:
        """Spares the reading for a file that is here, in the trash, or bound to be refused."""
        sha256, source = file_hash(upload.file), None
        with self.stores.database.writing() as tx:
            is_restored, known = bool(recover(tx, [sha256])), images.by_hash(tx, sha256)
            if objection := _objection(tx, upload, known):
                return upload.rejected(objection)
        try:
            with Staging(self.stores) as staging:
                if known:
                    staging.put_source(sha256, upload.file)
                else:
                    source = self.staged_source(staging, upload, file_format, sha256)
                with staging.writing() as tx:
                    outcome = _record(tx, upload, sha256, source.store if source else _deleted_meanwhile)
                    _record_sidecars(tx, [upload], [outcome])
        except UndecodableImage as refusal:
            with self.stores.database.reading() as tx:
                # Another upload of the file has finished first, and has dropped what both had read.
                is_overtaken = not known and images.by_hash(tx, sha256)
            return self._add_source(upload, file_format) if is_overtaken else upload.rejected(refusal)
        return upload.accepted(outcome.id, "created") if is_restored and outcome.id else outcome


def _deleted_meanwhile(_: sa.Connection) -> int:
    raise FileUnreadable("its images were deleted while it was uploaded. Upload it again")


def _record_picture(tx: sa.Connection, upload: Upload, item: Arrival) -> UploadItem:
    sha256 = item.facts.sha256
    return _record(tx, upload, sha256, lambda tx: admit(tx, [item])[0][sha256], item.vectors)


def _record(
    tx: sa.Connection,
    upload: Upload,
    sha256: str,
    store: Callable[[sa.Connection], int],
    vectors: dict[str, Vectors] | None = None,
) -> UploadItem:
    """Gives the upload's fields to the file with its bytes, which `store` adds if there is none."""
    is_restored, known = bool(recover(tx, [sha256])), images.by_hash(tx, sha256)
    if objection := _objection(tx, upload, known):
        return upload.rejected(objection)
    image_id = known.id if known else store(tx)
    if known:
        images.update(tx, image_id, uploaded=True, missing=False)
        # A watched folder may have brought these bytes, and left the networks for later.
        store_for_images(tx, {image_id: vectors or {}}, {image_id: sha256})
    put_for_file(tx, image_id, upload.fields)
    return upload.accepted(image_id, "duplicate" if known and not is_restored else "created")


def _objection(tx: sa.Connection, upload: Upload, known: images.Image | None) -> str | None:
    """Says why the upload cannot have its fields. `known` is the image that has its bytes."""
    if holder := catalogue.other_holder(tx, upload.fields, known.id if known else None):
        hint = f"To replace its picture, PUT /images/{holder}/file"
        return f"image {holder} has the external id {upload.fields['external_id']!r} already. {hint}"
    if known and (clash := catalogue.contradiction(known, upload.fields)):
        return f"these bytes are image {known.id}, which has another {clash}"
    return None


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
