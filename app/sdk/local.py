"""`likewise.Library`: a library that is open in this process."""

import atexit
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from likewise.app import library as facade
from likewise.app.collections.schemas import NewCollection, QuestionRequest
from likewise.app.common.settings import Settings, usable_cores
from likewise.app.common.statuses import STATUSES, status_of
from likewise.app.common.text import clean, sentence
from likewise.app.common.validation import describe_fault
from likewise.app.common.vector_files import Matrix
from likewise.app.copies.schemas import OriginalsChange
from likewise.app.feedback.schemas import ExportRequest, FeedbackBody, MoreMarks
from likewise.app.images.schemas import AnySelection, ImageSet, Listing, Selection, Tagging
from likewise.app.images.sets.downloads import Download
from likewise.app.ingest.schemas import Admitting, DeletedListing
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses.schemas import DescriptorBody, LensBody
from likewise.app.sdk.arguments import File, name_of, opened
from likewise.app.sdk.errors import Conflict, InvalidRequest, error_for
from likewise.app.sdk.methods import Json, Methods, Sent
from likewise.app.sdk.results import Imported
from likewise.app.search.schemas import EmbeddingRequest, PictureSearch, SearchBody
from likewise.features.descriptors.own import Preprocessing
from likewise.storage.records.catalogue import CatalogueFields

_REQUESTS: dict[str, type[BaseModel]] = {
    "list_images": Listing,
    "tag_images": Tagging,
    "trash_images": AnySelection,
    "list_deleted_files": DeletedListing,
    "admit_deleted_files": Admitting,
    "restore_images": Selection,
    "download_zip": ImageSet,
    "download_csv": ImageSet,
    "search": SearchBody,
    "give_feedback": FeedbackBody,
    "export_feedback": ExportRequest,
    "put_originals": OriginalsChange,
    "put_lens": LensBody,
    "create_collection": NewCollection,
    "ask_questions": QuestionRequest,
    "mark_collection": MoreMarks,
    "put_descriptor": DescriptorBody,
    "read_vectors": EmbeddingRequest,
    "export_onnx": EmbeddingRequest,
}
_REFUSALS = tuple(STATUSES)


class Library(Methods):
    """Opens the library in a directory, or creates it. It learns in the background, as a server does.

    The two URLs name a PostgreSQL database and an S3 bucket, if the library lies there.
    """

    def __init__(
        self, path: File, *, database_url: str | None = None, storage_url: str | None = None
    ) -> None:
        settings = Settings(Path(path).expanduser().resolve(), usable_cores(), database_url, storage_url)
        self._on_close, self._open = ExitStack(), None
        with public_errors():
            self._open = self._on_close.enter_context(facade.open_library(settings))
        self._open.start()
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._open = None
        self._on_close.close()

    def import_folder(self, folder: File) -> Imported:
        with public_errors():
            summary = self._facade.import_folder(Path(folder).expanduser(), lambda *_: None, lambda _: None)
            self._facade.require_built()
        return Imported(
            added=summary.added,
            refused={one.path: one.reason for one in summary.refused},
            repeats=summary.repeats,
            deleted_earlier=summary.deleted_earlier,
        )

    def add_model(
        self,
        descriptor: str,
        file: File,
        *,
        side: int = 224,
        resize: int | None = None,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        output: str | None = None,
    ) -> None:
        with public_errors(), opened(file) as model:
            self._facade.put_model(name_of(descriptor), model, Preprocessing(side, resize, mean, std, output))

    @property
    def _facade(self) -> facade.Library:
        if self._open is None:
            raise Conflict("The library is closed.")
        return self._open

    def _answer(self, operation: str, path: Sequence[int | str], body: Json | None) -> Any:
        request: list[Any] = [] if body is None else [_REQUESTS[operation].model_validate(body)]
        if operation in ("trash_images", "restore_images"):
            request = [request[0].ids]
        return getattr(self._facade, operation)(*path, *request)

    def _call(self, operation: str, *path: int | str, body: Json | None = None) -> Any:
        with public_errors():
            answer = self._answer(operation, path, body)
        return answer.model_dump() if isinstance(answer, BaseModel) else answer

    def _fetch(self, target: IO[bytes], operation: str, *path: int | str, body: Json | None = None) -> None:
        with public_errors():
            match self._answer(operation, path, body):
                case Download() as download:
                    target.writelines(download.pieces)
                case (bytes(content), _) | (_, bytes(content)):
                    target.write(content)
                case (_, file):
                    with file:
                        shutil.copyfileobj(file, target)

    def _send(self, operation: str, picture: BinaryIO, body: Json) -> Any:
        with public_errors():
            if operation == "search_by_upload":
                return self._facade.search_plain(PictureSearch(picture=picture, **body))
            if operation == "find_original":
                return self._facade.find_original(picture).model_dump()
            lens, given = name_of(body.pop("lens")), body.pop("vectors", None)
            return self._facade.embed_picture(lens, EmbeddingRequest(**body), picture, given).model_dump()

    def _upload(self, files: list[Sent]) -> list[Json]:
        def upload(sent: Sent) -> Upload:
            fields = {key: clean(it) if isinstance(it, str) else it for key, it in sent.fields.items()}
            return Upload(sent.filename, sent.file, cast("CatalogueFields", fields))

        with public_errors():
            return [item.model_dump() for item in self._facade.upload_images(list(map(upload, files))).items]

    def _put_matrix(self, descriptor: str, ids: list[int | str], matrix: NDArray[Any]) -> None:
        with public_errors():
            self._facade.put_matrix(descriptor, ids, Matrix.of_array(matrix))

    def _thumbnail(self, image_id: int) -> bytes:
        with public_errors():
            return self._facade.read_thumbnail(image_id).content


@contextmanager
def public_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InvalidRequest(
            " ".join(describe_fault(fault, fault["loc"]) for fault in error.errors()[:5])
        ) from None
    except _REFUSALS as error:
        raise error_for(status_of(error), clean(sentence(error))) from None
