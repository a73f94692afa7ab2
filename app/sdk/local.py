"""`likewise.Library`: a library that is open in this process."""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx
from anyio.from_thread import start_blocking_portal
from numpy.typing import NDArray
from pydantic import ValidationError

from likewise.app import library as wiring
from likewise.app.api.application import create_routes
from likewise.app.api.policy import API
from likewise.app.common.settings import Settings, usable_cores
from likewise.app.common.statuses import STATUSES, status_of
from likewise.app.common.text import clean, sentence
from likewise.app.common.validation import describe_fault
from likewise.app.common.vector_files import Matrix
from likewise.app.sdk.arguments import File, name_of, opened
from likewise.app.sdk.connection import Connection, Json
from likewise.app.sdk.errors import Conflict, InvalidRequest, error_for
from likewise.app.sdk.methods import Located, Methods
from likewise.app.sdk.results import Hit, Image, Imported, Results
from likewise.app.sdk.transport import InProcess
from likewise.app.search.schemas import SearchBody
from likewise.features.descriptors.own import Preprocessing
from likewise.storage.records import locations


class Library(Methods):
    """Opens the library in a directory, or creates it. It learns in the background, as a server does.

    It opens no port. The two URLs name a PostgreSQL database and an S3 bucket, if the library lies there.
    """

    def __init__(
        self, path: File, *, database_url: str | None = None, storage_url: str | None = None
    ) -> None:
        settings = Settings(Path(path).expanduser().resolve(), usable_cores(), database_url, storage_url)
        with public_errors(), ExitStack() as on_close:
            self._library = on_close.enter_context(wiring.open_library(settings))
            transport = InProcess(
                create_routes(self._library), on_close.enter_context(start_blocking_portal())
            )
            self._api = Connection(httpx.Client(base_url=f"http://library{API}/", transport=transport))
            self._library.jobs.start()
            self._on_close = on_close.pop_all()
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        super().close()
        self._on_close.close()

    def import_folder(self, folder: File) -> Imported:
        with self._services() as library:
            summary = library.folders.import_folder(Path(folder).expanduser())
            library.lenses.require_built()
        return Imported(
            added=summary.added,
            refused={one.path: one.reason for one in summary.refused},
            repeats=summary.repeats,
            deleted_earlier=summary.deleted_earlier,
            waiting_videos=summary.waiting_videos,
        )

    def _located(self, images: list[Located]) -> list[Located]:
        with self._services() as library, library.stores.database.statements() as connection:
            places = locations.of_images(connection, list(set(map(_file_id, images))))
        for image in images:
            image.path = next((place.path for place in places.get(_file_id(image), ())), None)
        return images

    def _rank(self, body: Json) -> Results:
        """Calls the service itself, since the way through its route takes longer than a search."""
        with self._services() as library:
            return Results.model_validate(library.search.run(SearchBody(**body)).plain())

    def _put_matrix(self, descriptor: str, ids: list[int | str], matrix: NDArray[Any]) -> None:
        """Calls the service itself, since a matrix may be larger than an upload."""
        with self._services() as library:
            library.descriptors.put_matrix(descriptor, ids, Matrix.of_array(matrix))

    def _put_model(self, descriptor: str, file: File, preprocessing: Json) -> None:
        with self._services() as library, opened(file) as model:
            library.descriptors.put_model(name_of(descriptor), model, Preprocessing(**preprocessing))

    @contextmanager
    def _services(self) -> Iterator[wiring.Library]:
        if self._api.http.is_closed:
            raise Conflict("The library is closed.")
        with public_errors():
            yield self._library


def _file_id(image: Hit | Image) -> int:
    return image.source.id if image.source else image.id


@contextmanager
def public_errors() -> Iterator[None]:
    """Raises a service's refusal as the error that a `Client` gets for it."""
    try:
        yield
    except ValidationError as error:
        faults = (describe_fault(fault, fault["loc"]) for fault in error.errors()[:5])
        raise InvalidRequest(" ".join(faults)) from None
    except tuple(STATUSES) as error:
        raise error_for(status_of(error), clean(sentence(error))) from None
