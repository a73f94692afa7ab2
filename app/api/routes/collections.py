"""Routes of collections. Their members are listed by `GET /images?collection=ID`."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, File, Query, Response, UploadFile
from pydantic import Field

from likewise.app import collection_schemas as schemas
from likewise.app.api.fields import IdInPath, TheLibrary
from likewise.app.schemas import Encoding, JobStarted
from likewise.app.strict_model import StrictModel

router = APIRouter(prefix="/collections", tags=["collections"])

_TABLE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


class MarksForm(StrictModel):
    file: UploadFile = Field(description="CSV with the columns `relevant`, and `sha256` or `path`.")
    encoding: Encoding = None


@router.post("")
def create_collection(body: schemas.NewCollection, library: TheLibrary) -> schemas.Collection:
    """Starts one from marks, a tag, a search or words, in any combination, or from nothing."""
    return library.create_collection(body)


@router.get("")
def list_collections(library: TheLibrary) -> schemas.CollectionList:
    return library.list_collections()


@router.get("/{collection_id}")
def read_collection(collection_id: IdInPath, library: TheLibrary) -> schemas.Collection:
    return library.read_collection(collection_id)


@router.patch("/{collection_id}")
def change_collection(
    collection_id: IdInPath, change: schemas.CollectionChange, library: TheLibrary
) -> schemas.Collection:
    return library.change_collection(collection_id, change)


@router.delete("/{collection_id}", status_code=204)
def delete_collection(collection_id: IdInPath, library: TheLibrary) -> None:
    """Deletes it with its marks. Its images stay, and so does what it taught its lens."""
    library.delete_collection(collection_id)


@router.get("/{collection_id}/questions")
def ask_questions(
    collection_id: IdInPath, request: Annotated[schemas.QuestionRequest, Query()], library: TheLibrary
) -> schemas.QuestionList:
    """The unmarked images most worth marking next, in the light of all marks so far."""
    return library.ask_questions(collection_id, request)


@router.get("/{collection_id}/marks")
def read_collection_marks(collection_id: IdInPath, library: TheLibrary) -> schemas.CollectionMarks:
    return library.read_collection_marks(collection_id)


@router.post("/{collection_id}/marks")
def mark_collection(
    collection_id: IdInPath, marks: schemas.MoreMarks, library: TheLibrary
) -> schemas.Collection:
    """Adds to the earlier marks. The marked images join or leave at once, and the others follow."""
    return library.mark_collection(collection_id, marks)


@router.get("/{collection_id}/export", response_class=Response, responses=_TABLE)
def export_collection_marks(collection_id: IdInPath, library: TheLibrary) -> Response:
    """Its marks as CSV, with images named by content hash and path."""
    name, content = library.export_collection_marks(collection_id)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}-marks.csv"}
    return Response(content, media_type="text/csv", headers=headers)


@router.post("/{collection_id}/import")
def import_collection_marks(
    collection_id: IdInPath, form: Annotated[MarksForm, File()], library: TheLibrary
) -> schemas.MarksAnswer:
    """Adds a table's marks, in place of earlier ones of the same images. A malformed one is refused whole."""
    return library.import_collection_marks(collection_id, form.file.file, form.encoding)


@router.post("/{collection_id}/teach", status_code=202)
def teach_lens(collection_id: IdInPath, library: TheLibrary) -> JobStarted:
    """Gives its lens its marks as feedback, in place of those of the last time, and adapts the lens."""
    return library.teach_lens(collection_id)
