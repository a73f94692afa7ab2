# mypy: ignore-errors
"""Methods that are on their way into the services."""

from collections.abc import Sequence
from typing import BinaryIO, cast

from likewise.app.common.errors import Conflict
from likewise.app.common.lookups import build_failure
from likewise.app.common.schemas import DEFAULT_LENS
from likewise.app.common.vector_files import Matrix
from likewise.app.jobs.schemas import JobStarted
from likewise.app.lenses import schemas
from likewise.app.lenses.lenses import LensSettings
from likewise.app.status.schemas import LibraryChange
from likewise.features.descriptors.own import Preprocessing
from likewise.learning.learners.base import Progress


class LensesFacade:
    def list_lenses(self) -> schemas.LensList:
        return schemas.LensList(items=list(map(schemas.Lens.model_validate, self.lenses.every())))

    def read_lens(self, name: str) -> schemas.Lens:
        return schemas.Lens.model_validate(self.lenses.get(name))

    def put_lens(self, name: str, body: schemas.LensBody) -> schemas.Lens:
        settings = cast("LensSettings", body.model_dump(exclude_unset=True))
        return schemas.Lens.model_validate(self.lenses.put(name, settings))

    def put_lens_and_wait(self, name: str, body: schemas.LensBody, progress: Progress) -> schemas.Lens:
        """Creates or changes a lens, and returns when it is ready."""
        name = self.put_lens(name, body).name
        self.jobs.finish()
        self.require_built(name)
        return self.read_lens(name)

    def require_built(self, lens: str | None = None) -> None:
        """Raises `Conflict` if the last build of this lens failed, or that of any."""
        for name, error in self.lenses.failed_builds().items():
            if lens in (None, name):
                raise build_failure(name, error)

    def make_default_neural(self) -> None:
        """Gives the default lens the neural descriptors, unless it has one already."""
        self.lenses.make_default_neural()

    def delete_lens(self, name: str) -> None:
        self.lenses.delete(name)

    def adapt_lens(self, name: str) -> JobStarted:
        return JobStarted(job_id=self.lenses.adapt(name))

    def adapt_lens_and_wait(self, name: str, progress: Progress) -> schemas.Lens:
        """Learns from a lens's feedback, and returns when searches use the result."""
        started = self.adapt_lens(name)
        self.jobs.finish()
        if error := self.jobs.get(started.job_id).error:
            raise Conflict(f"The adaptation failed, and the lens is as it was. {error}")
        return self.read_lens(name)

    def list_versions(self, lens: str) -> schemas.VersionList:
        versions = self.versions.of_lens(lens)
        return schemas.VersionList(items=list(map(schemas.Version.model_validate, versions)))

    def pin_version(self, lens: str, pin: schemas.Pin) -> schemas.Lens:
        self.versions.pin(lens, pin.metric_version)
        return self.read_lens(lens)

    def release_pin(self, lens: str) -> schemas.Lens:
        self.versions.release(lens)
        return self.read_lens(lens)

    def reset_lens(self, lens: str) -> schemas.Lens:
        self.versions.reset(lens)
        return self.read_lens(lens)

    def list_descriptors(self) -> schemas.DescriptorList:
        items = list(map(schemas.Descriptor.model_validate, self.descriptors.every()))
        return schemas.DescriptorList(items=items)

    def read_descriptor(self, name: str) -> schemas.Descriptor:
        return schemas.Descriptor.model_validate(self.descriptors.get(name))

    def put_descriptor(self, name: str, body: schemas.DescriptorBody) -> schemas.Descriptor:
        return schemas.Descriptor.model_validate(self.descriptors.put_supplied(name, body.size))

    def put_model(self, name: str, file: BinaryIO, preprocessing: Preprocessing) -> schemas.Descriptor:
        """Makes an ONNX model a descriptor. No route may: the library runs what it is given."""
        summary = self.descriptors.put_model(name, file, preprocessing)
        return schemas.Descriptor.model_validate(summary)

    def delete_descriptor(self, name: str) -> None:
        self.descriptors.delete(name)

    def put_vectors(self, name: str, body: schemas.VectorsBody) -> schemas.VectorsAnswer:
        return schemas.VectorsAnswer(stored=self.descriptors.put_lists(name, body.ids, body.vectors))

    def put_matrix(
        self, name: str, ids: Sequence[int | str], matrix: Matrix, progress: Progress = lambda _: None
    ) -> schemas.VectorsAnswer:
        return schemas.VectorsAnswer(stored=self.descriptors.put_vectors(name, ids, matrix, progress))

    def build_lenses(self, progress: Progress) -> None:
        """Returns when every lens is built."""
        self._make_searchable(None, progress)

    def recognise_objects(self) -> None:
        """Gives the default lens the small network, unless it has one already."""
        self.objects.turn_on()

    def change_library_and_wait(self, change: LibraryChange, progress: Progress) -> None:
        """Changes the library, and returns when the default lens is built."""
        self.status.change(change)
        self._make_searchable(DEFAULT_LENS, progress)
        self.require_built(DEFAULT_LENS)
