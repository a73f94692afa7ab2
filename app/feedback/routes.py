"""The routes of marks, clicks, graded pairs and feedback files."""

from typing import Annotated

from fastapi import APIRouter, Body, File, Query, Response
from fastapi.openapi.models import Example

from likewise.app.api.dependencies import IdInPath, TableForm, TheLibrary
from likewise.app.api.policy import FILES, READ, WRITE
from likewise.app.api.responses import gives, named
from likewise.app.common.schemas import LensName, Page
from likewise.app.feedback import schemas

router = APIRouter(tags=["feedback"])

_EXAMPLES = {
    "one judged search": Example(
        value={"image_id": 12, "relevant": [31, 7], "irrelevant": [44], "shown": [31, 44, 7, 9]}
    ),
    "the clicks of one search": Example(value={"image_id": 12, "shown": [31, 44, 7, 9], "clicked": [7]}),
}
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv"}
_COUNT = {"schema": {"type": "integer"}}
_HEADERS = {
    "Likewise-Left-Out": _COUNT | {"description": "How many judgements the format cannot hold."},
    "Likewise-Clicks-Left-Out": _COUNT | {"description": "How many click records do not fit in."},
}


@router.post("/feedback", openapi_extra=WRITE)
def give_feedback(
    body: Annotated[schemas.FeedbackBody, Body(openapi_examples=_EXAMPLES)], library: TheLibrary
) -> schemas.Feedback:
    """Records a search's marks, its clicks, or both. After enough of them, the lens adapts by itself.

    Send `shown`, since results that were passed over teach too. Report a search without a click as well,
    with an empty `clicked`. A `key` replaces the whole earlier post, so a retry counts once.
    """
    return library.judgements.record(body)


@router.get("/feedback", openapi_extra=READ)
def list_feedback(
    listing: Annotated[schemas.FeedbackListing, Query()], library: TheLibrary
) -> Page[schemas.Feedback]:
    """Lists the searches that have marks, or the click records, newest first."""
    return library.judgements.page(listing)


@router.get("/feedback/{feedback_id}", openapi_extra=READ)
def read_feedback(feedback_id: IdInPath, library: TheLibrary) -> schemas.Feedback:
    """Reads the marks and clicks of one search."""
    return library.judgements.get(feedback_id)


@router.delete("/feedback/{feedback_id}", openapi_extra=WRITE, status_code=204)
def withdraw_feedback(feedback_id: IdInPath, library: TheLibrary) -> None:
    """Withdraws a search's marks and clicks. The lens unlearns them, unless it adapts only on request."""
    library.judgements.withdraw(feedback_id)


@router.get("/marks", openapi_extra=READ, response_model_exclude_defaults=True)
def read_marks(query: Annotated[schemas.MarkedQuery, Query()], library: TheLibrary) -> schemas.QueryMarks:
    """Reads the marks of all searches with these words and examples. Where they differ, the latest counts."""
    return library.marks.read(query)


@router.patch("/marks", openapi_extra=WRITE, response_model_exclude_defaults=True)
def change_marks(
    query: Annotated[schemas.MarkedQuery, Query()], changes: schemas.MarkChanges, library: TheLibrary
) -> schemas.QueryMarks:
    """Changes single marks of a query, in every search that holds them. A new mark joins the latest."""
    return library.marks.change(query, changes)


@router.post("/pairs", openapi_extra=WRITE)
def grade_pairs(body: schemas.PairsBody, library: TheLibrary) -> schemas.PairsAnswer:
    """Grades pairs of images. A later grade of the same two images replaces the earlier one."""
    return library.pairs.grade(body)


@router.get("/pairs", openapi_extra=READ)
def list_pairs(
    listing: Annotated[schemas.PairListing, Query()], library: TheLibrary
) -> Page[schemas.StoredPair]:
    """Lists the graded pairs, or those that were made from labels, newest first."""
    return library.pairs.page(listing)


@router.delete("/pairs/{pair_id}", openapi_extra=WRITE, status_code=204)
def withdraw_pair(pair_id: IdInPath, library: TheLibrary) -> None:
    """Withdraws a pair. The lens unlearns it, unless it adapts only on request."""
    library.pairs.withdraw(pair_id)


@router.post("/lenses/{name}/pairs-from", openapi_extra=WRITE)
def make_pairs_from_labels(name: LensName, body: schemas.Labels, library: TheLibrary) -> schemas.LabelAnswer:
    """Makes pairs from tags or folders: images with the same label are similar, and others dissimilar.

    They replace this source's earlier pairs, but no grade or mark of yours. At most 4,000 images take part.
    A named folder includes those below it, and `train/cat` and `test/cat` are one label.
    """
    return library.pairs.make_from_labels(name, body)


@router.delete("/lenses/{name}/pairs-from", openapi_extra=WRITE, status_code=204)
def withdraw_pairs_from_labels(
    name: LensName, labels: Annotated[schemas.LabelSource, Query()], library: TheLibrary
) -> None:
    """Withdraws all pairs that were made from one source."""
    library.pairs.withdraw_from_labels(name, labels.source)


@router.get("/lenses/{name}/export", openapi_extra=READ, **gives(*_MEDIA_TYPES.values(), headers=_HEADERS))
def export_feedback(
    name: LensName, request: Annotated[schemas.ExportRequest, Query()], library: TheLibrary
) -> Response:
    """Exports a lens's judgements, pairs and newest clicks, with images named by content hash and path."""
    content, summary = library.feedback_files.export(name, request.format)
    headers = dict(zip(_HEADERS, map(str, (summary.left_out, summary.clicks_left_out)), strict=True))
    headers |= named(f"{name}-feedback.{request.format}")
    return Response(content, media_type=_MEDIA_TYPES[request.format], headers=headers)


@router.post("/lenses/{name}/import", openapi_extra=WRITE | FILES)
def import_feedback(
    name: LensName, form: Annotated[TableForm, File()], library: TheLibrary
) -> schemas.ImportAnswer:
    """Adds the feedback in a JSON or CSV file. Later corrections stay, and a malformed file adds nothing."""
    return library.feedback_files.import_file(name, form.file.file, form.encoding)
