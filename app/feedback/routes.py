"""The routes of marks, clicks, graded pairs and feedback files."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Body, File, Query, Response, UploadFile
from fastapi.openapi.models import Example
from pydantic import Field

from likewise.app.api.dependencies import IdInPath, TheLibrary
from likewise.app.api.policy import FILES, READ, WRITE
from likewise.app.common.schemas import Encoding, LensName, StrictModel
from likewise.app.feedback import schemas

router = APIRouter(tags=["feedback"])


_EXAMPLES = {
    "one judged search": Example(
        value={"image_id": 12, "relevant": [31, 7], "irrelevant": [44], "shown": [31, 44, 7, 9]}
    ),
    "the clicks of one search": Example(value={"image_id": 12, "shown": [31, 44, 7, 9], "clicked": [7]}),
}
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv"}
_LEFT_OUT = "Likewise-Left-Out"
_CLICKS_LEFT_OUT = "Likewise-Clicks-Left-Out"
_FILE: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {media_type: {} for media_type in _MEDIA_TYPES.values()},
        "headers": {
            _LEFT_OUT: {
                "description": "Judgements that the format cannot hold.",
                "schema": {"type": "integer"},
            },
            _CLICKS_LEFT_OUT: {
                "description": "Click records that the format cannot hold, or has no room for.",
                "schema": {"type": "integer"},
            },
        },
    }
}


class ImportForm(StrictModel):
    file: UploadFile = Field(description="JSON or CSV, judged by content.")
    encoding: Encoding = None


@router.post("/feedback", openapi_extra=WRITE)
def give_feedback(
    body: Annotated[schemas.FeedbackBody, Body(openapi_examples=_EXAMPLES)], library: TheLibrary
) -> schemas.Feedback:
    """Records a search's marks, its clicks, or both. After enough of them, the lens adapts by itself."""
    return library.give_feedback(body)


@router.get("/feedback", openapi_extra=READ)
def list_feedback(
    listing: Annotated[schemas.FeedbackListing, Query()], library: TheLibrary
) -> schemas.FeedbackList:
    """Newest first."""
    return library.list_feedback(listing)


@router.get("/feedback/{feedback_id}", openapi_extra=READ)
def read_feedback(feedback_id: IdInPath, library: TheLibrary) -> schemas.Feedback:
    return library.read_feedback(feedback_id)


@router.delete("/feedback/{feedback_id}", openapi_extra=WRITE, status_code=204)
def withdraw_feedback(feedback_id: IdInPath, library: TheLibrary) -> None:
    """The lens unlearns it by itself, unless it adapts only on request."""
    library.withdraw_feedback(feedback_id)


@router.get("/marks", openapi_extra=READ)
def read_marks(query: Annotated[schemas.MarkedQuery, Query()], library: TheLibrary) -> schemas.QueryMarks:
    """The marks of all searches with these words and examples. Where they disagree, the latest counts."""
    return library.read_marks(query)


@router.patch("/marks", openapi_extra=WRITE)
def change_marks(
    query: Annotated[schemas.MarkedQuery, Query()], changes: schemas.MarkChanges, library: TheLibrary
) -> schemas.QueryMarks:
    """Changes these marks wherever they are stored, and leaves the query's others as they are."""
    return library.change_marks(query, changes)


@router.post("/pairs", openapi_extra=WRITE)
def grade_pairs(body: schemas.PairsBody, library: TheLibrary) -> schemas.PairsAnswer:
    """A later grade of the same two images replaces the earlier one."""
    return library.grade_pairs(body)


@router.get("/pairs", openapi_extra=READ)
def list_pairs(listing: Annotated[schemas.PairListing, Query()], library: TheLibrary) -> schemas.PairList:
    """Newest first."""
    return library.list_pairs(listing)


@router.delete("/pairs/{pair_id}", openapi_extra=WRITE, status_code=204)
def withdraw_pair(pair_id: IdInPath, library: TheLibrary) -> None:
    """The lens unlearns it by itself, unless it adapts only on request."""
    library.withdraw_pair(pair_id)


@router.post("/lenses/{name}/pairs-from", openapi_extra=WRITE)
def make_pairs_from_labels(name: LensName, body: schemas.Labels, library: TheLibrary) -> schemas.LabelAnswer:
    """Images with the same label are similar, others dissimilar. Replaces this source's earlier pairs."""
    return library.make_pairs_from_labels(name, body)


@router.delete("/lenses/{name}/pairs-from", openapi_extra=WRITE, status_code=204)
def withdraw_pairs_from_labels(
    name: LensName, labels: Annotated[schemas.LabelSource, Query()], library: TheLibrary
) -> None:
    library.withdraw_pairs_from_labels(name, labels)


@router.get("/lenses/{name}/export", openapi_extra=READ, response_class=Response, responses=_FILE)
def export_feedback(
    name: LensName, request: Annotated[schemas.ExportRequest, Query()], library: TheLibrary
) -> Response:
    """The lens's judgements, pairs and newest clicks, with images named by content hash and path."""
    content, summary = library.export_feedback(name, request)
    file_name = f"{quote(name, safe='')}-feedback.{request.format}"
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{file_name}",
        _LEFT_OUT: str(summary.left_out),
        _CLICKS_LEFT_OUT: str(summary.clicks_left_out),
    }
    return Response(content, media_type=_MEDIA_TYPES[request.format], headers=headers)


@router.post("/lenses/{name}/import", openapi_extra=WRITE | FILES)
def import_feedback(
    name: LensName, form: Annotated[ImportForm, File()], library: TheLibrary
) -> schemas.ImportAnswer:
    """Adds what the lens lacks. A malformed file is refused whole."""
    return library.import_feedback(name, form.file.file, form.encoding)
