"""Moving feedback between libraries."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, File, Query, Response, UploadFile
from pydantic import Field

from app.api.fields import Encoding, LensName, Presented, Strict, TheLibrary
from app.services.feedback_export import Format
from app.services.lenses import DEFAULT_LENS

router = APIRouter(tags=["feedback"])

_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv"}
_LEFT_OUT = "Likewise-Left-Out"
_FILE: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {media_type: {} for media_type in _MEDIA_TYPES.values()},
        "headers": {
            _LEFT_OUT: {
                "description": "Judgements that the format cannot hold.",
                "schema": {"type": "integer"},
            }
        },
    }
}


class ExportWish(Strict):
    format: Format = Field("json", description="CSV cannot hold judgements on outside pictures or words.")


class ImportForm(Strict):
    file: UploadFile = Field(description="JSON or CSV, judged by content.")
    encoding: Encoding = None


class Tally(Presented):
    imported: int = Field(examples=[40])
    already_present: int = Field(examples=[0])
    skipped: int = Field(examples=[1])


class ImportAnswer(Presented):
    lens: str = Field(examples=[DEFAULT_LENS])
    judgements: Tally
    pairs: Tally
    skipped_marks: int = Field(examples=[20])
    problems: list[str] = Field(examples=[["'a.jpg' is not in the library."]], description="The first 100.")


@router.get("/lenses/{name}/export", response_class=Response, responses=_FILE)
def export_feedback(name: LensName, wish: Annotated[ExportWish, Query()], library: TheLibrary) -> Response:
    """The lens's judgements and pairs, with images named by content hash and path."""
    content, summary = library.feedback_export.run(name, wish.format)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}-feedback.{wish.format}",
        _LEFT_OUT: str(summary.left_out),
    }
    return Response(content, media_type=_MEDIA_TYPES[wish.format], headers=headers)


@router.post("/lenses/{name}/import")
def import_feedback(name: LensName, form: Annotated[ImportForm, File()], library: TheLibrary) -> ImportAnswer:
    """Adds what the lens lacks. A malformed file is refused whole."""
    return ImportAnswer.model_validate(library.feedback_import.run(name, form.file.file, form.encoding))
