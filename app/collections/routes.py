"""The routes of collections."""

from typing import Annotated

from fastapi import APIRouter, File, Query, Response

from likewise.app.api.dependencies import IdInPath, TableForm, TheLibrary
from likewise.app.api.policy import FILES, READ, WRITE
from likewise.app.api.responses import gives, named
from likewise.app.collections import schemas
from likewise.app.feedback.schemas import MoreMarks, QueryMarks
from likewise.app.jobs.schemas import JobStarted

router = APIRouter(prefix="/collections", tags=["collections"])


@router.post("", openapi_extra=WRITE)
def create_collection(body: schemas.NewCollection, library: TheLibrary) -> schemas.Collection:
    """Starts a collection from marks, a tag, a search or words, in any combination, or from nothing."""
    return library.collections.create(body)


@router.get("", openapi_extra=READ)
def list_collections(library: TheLibrary) -> schemas.Listed[schemas.Collection]:
    """Lists the collections by name. `GET /images?collection=ID` lists the members of one."""
    return library.collections.every()


@router.get("/{collection_id}", openapi_extra=READ)
def read_collection(collection_id: IdInPath, library: TheLibrary) -> schemas.Collection:
    """Reads a collection's counts, status and estimate."""
    return library.collections.get(collection_id)


@router.patch("/{collection_id}", openapi_extra=WRITE)
def change_collection(
    collection_id: IdInPath, change: schemas.CollectionChange, library: TheLibrary
) -> schemas.Collection:
    """Changes a collection's name, lens or threshold, or notes that its new members were seen."""
    return library.collections.change(collection_id, change)


@router.delete("/{collection_id}", openapi_extra=WRITE, status_code=204)
def delete_collection(collection_id: IdInPath, library: TheLibrary) -> None:
    """Deletes a collection with its marks. Its images stay, and so does what it taught its lens."""
    library.collections.delete(collection_id)


@router.get("/{collection_id}/questions", openapi_extra=READ)
def ask_questions(
    collection_id: IdInPath, request: Annotated[schemas.QuestionRequest, Query()], library: TheLibrary
) -> schemas.Listed[schemas.Question]:
    """Picks the unmarked images that are most worth marking next, the best first."""
    return library.collections.questions(collection_id, request.k)


@router.get("/{collection_id}/boxes", openapi_extra=READ)
def read_collection_boxes(
    collection_id: IdInPath, request: Annotated[schemas.BoxRequest, Query()], library: TheLibrary
) -> schemas.Listed[schemas.Boxed]:
    """Tells where a collection's thing is in these images. One of whole pictures has no boxes."""
    return library.collections.boxes(collection_id, request.id)


@router.get("/{collection_id}/marks", openapi_extra=READ, response_model_exclude_defaults=True)
def read_collection_marks(collection_id: IdInPath, library: TheLibrary) -> QueryMarks:
    """Reads all marks of a collection."""
    return library.collections.marks(collection_id)


@router.post("/{collection_id}/marks", openapi_extra=WRITE)
def mark_collection(collection_id: IdInPath, marks: MoreMarks, library: TheLibrary) -> schemas.Collection:
    """Adds marks, or takes some back. The marked images join or leave at once, and the others follow."""
    return library.collections.mark(collection_id, marks)


@router.get("/{collection_id}/export", openapi_extra=READ, **gives("text/csv"))
def export_collection_marks(collection_id: IdInPath, library: TheLibrary) -> Response:
    """Exports a collection's marks as CSV, with images named by content hash and path."""
    name, content = library.marks_transfer.export(collection_id)
    return Response(content, media_type="text/csv", headers=named(f"{name}-marks.csv"))


@router.post("/{collection_id}/import", openapi_extra=WRITE | FILES)
def import_collection_marks(
    collection_id: IdInPath, form: Annotated[TableForm, File()], library: TheLibrary
) -> schemas.MarksAnswer:
    """Sets the marks in a CSV file with `relevant`, and `sha256` or `path`. A malformed one sets none."""
    return library.marks_transfer.import_table(collection_id, form.file.file, form.encoding)


@router.post("/{collection_id}/teach", openapi_extra=WRITE, status_code=202)
def teach_lens(collection_id: IdInPath, library: TheLibrary) -> JobStarted:
    """Gives a collection's marks to its lens, in place of those of the last time, and adapts the lens."""
    return library.marks_transfer.teach_lens(collection_id)
