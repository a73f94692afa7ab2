"""Routes that teach a lens: marks, graded pairs and feedback files."""

from typing import Annotated, Any, Self
from urllib.parse import quote

from fastapi import APIRouter, Body, File, Query, Response, UploadFile
from fastapi.openapi.models import Example
from pydantic import BaseModel, Field

from likewise.app.api.fields import (
    LARGEST_ID,
    MOST_IDS,
    Encoding,
    Folder,
    Id,
    IdInPath,
    Ids,
    LensName,
    Moment,
    Presented,
    Strict,
    TheLibrary,
    Token,
)
from likewise.app.api.routes.images import ThumbnailPath, thumbnail_path
from likewise.app.api.routes.search import AboutAQuery
from likewise.app.feedback.transfer import Format
from likewise.app.lenses.lenses import DEFAULT_LENS
from likewise.storage.records import feedback, pairs

router = APIRouter(tags=["feedback"])


class FeedbackBody(AboutAQuery):
    relevant: Ids = Field([], description="Results that belong with the query.")
    irrelevant: Ids = Field([], description="Results that do not.")
    shown: Ids = Field([], description="The results in the order seen, marked or not.")
    key: Token | None = Field(
        None, description="A later post with the same key replaces this one; with no marks it undoes it."
    )


class Feedback(BaseModel):
    id: int = Field(examples=[5])
    lens: str = Field(examples=[DEFAULT_LENS])
    image_id: int | None = Field(examples=[12])
    query_id: str | None = Field(examples=[None])
    text: str | None = Field(examples=[None], description="The words, if the query was by words.")
    relevant: list[int] = Field(examples=[[31, 7]])
    irrelevant: list[int] = Field(examples=[[44]])
    shown: list[int] = Field(examples=[[31, 44, 7, 9]])
    key: str | None
    updated_at: Moment

    @classmethod
    def of(cls, entry: feedback.Feedback) -> Self:
        return cls.model_validate(vars(entry) | vars(entry.marks) | {"query_id": entry.query_public_id})


class FeedbackList(BaseModel):
    items: list[Feedback]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])


class FeedbackListing(Strict):
    lens: LensName | None = Field(None, description="Default: all lenses.")
    limit: int = Field(100, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, le=LARGEST_ID, description="The previous page's `next_cursor`.")


class SuggestionRequest(Strict):
    k: int = Field(10, ge=1, le=100, description="How many images.")
    exclude: list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] = Field(
        [], max_length=500, description="Images to leave out, such as those that the user skipped."
    )


class Suggestion(Presented):
    id: int = Field(examples=[31])
    name: str = Field(examples=["blue-dress.jpg"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    thumbnail: ThumbnailPath


class SuggestionList(BaseModel):
    items: list[Suggestion]


_EXAMPLES = {
    "one judged search": Example(
        value={"image_id": 12, "relevant": [31, 7], "irrelevant": [44], "shown": [31, 44, 7, 9]}
    ),
}


@router.post("/feedback")
def give_feedback(
    body: Annotated[FeedbackBody, Body(openapi_examples=_EXAMPLES)], library: TheLibrary
) -> Feedback:
    """Each mark is one pair. After the lens's `adapt_after` new pairs, it adapts in the background."""
    marks = feedback.Marks(body.relevant, body.irrelevant, body.shown)
    return Feedback.of(library.judgements.record(body.lens, body.query, marks, body.key))


@router.get("/feedback")
def list_feedback(listing: Annotated[FeedbackListing, Query()], library: TheLibrary) -> FeedbackList:
    """Newest first."""
    page = library.judgements.page(listing.lens, listing.limit, listing.cursor)
    return FeedbackList(
        items=list(map(Feedback.of, page.items)), total=page.total, next_cursor=page.next_cursor
    )


@router.get("/feedback/{feedback_id}")
def read_feedback(feedback_id: IdInPath, library: TheLibrary) -> Feedback:
    return Feedback.of(library.judgements.get(feedback_id))


@router.delete("/feedback/{feedback_id}", status_code=204)
def withdraw_feedback(feedback_id: IdInPath, library: TheLibrary) -> None:
    """The next adaptation forgets it."""
    library.judgements.withdraw(feedback_id)


@router.get("/lenses/{name}/suggestions")
def suggest_queries(
    name: LensName, request: Annotated[SuggestionRequest, Query()], library: TheLibrary
) -> SuggestionList:
    """The library images that are most worth judging next as queries, best first."""
    offered = library.suggestions.offer(name, request.k, request.exclude)
    items = [
        Suggestion(**image._asdict(), thumbnail=thumbnail_path(image.id, image.sha256)) for image in offered
    ]
    return SuggestionList(items=items)


class Pair(Strict):
    a: Id = Field(examples=[12])
    b: Id = Field(examples=[31])
    similarity: float = Field(strict=True, ge=0, le=1, examples=[0.8], description="0 dissimilar, 1 similar.")


class PairsBody(Strict):
    lens: LensName = DEFAULT_LENS
    pairs: list[Pair] = Field(min_length=1, max_length=MOST_IDS, fail_fast=True)


class PairsAnswer(BaseModel):
    lens: str = Field(examples=[DEFAULT_LENS])
    stored: int = Field(examples=[1])


class StoredPair(BaseModel):
    id: int = Field(examples=[3])
    lens: str = Field(examples=[DEFAULT_LENS])
    a: int = Field(examples=[12], description="The lower id.")
    b: int = Field(examples=[31])
    similarity: float = Field(examples=[0.8])
    source: pairs.Source | None = Field(examples=[None], description="Null if the user graded it.")


class PairList(BaseModel):
    items: list[StoredPair]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])


class PairListing(FeedbackListing):
    source: pairs.Source | None = Field(None, description="Default: the pairs that the user graded.")


class LabelSource(Strict):
    source: pairs.Source


class Labels(LabelSource):
    names: list[Folder] = Field(
        default_factory=list, min_length=1, max_length=MOST_IDS, description="Only these tags or folders."
    )


class LabelAnswer(Presented):
    lens: str = Field(examples=[DEFAULT_LENS])
    labels: int = Field(examples=[10])
    images: int = Field(examples=[800], description="Those that take part.")
    ambiguous_images: int = Field(examples=[12], description="Left out because they have several labels.")
    similar_pairs: int = Field(examples=[2340])
    dissimilar_pairs: int = Field(examples=[1598])


@router.post("/pairs")
def grade_pairs(body: PairsBody, library: TheLibrary) -> PairsAnswer:
    """A later grade of the same two images replaces the earlier one."""
    graded = [pairs.Pair(pair.a, pair.b, pair.similarity) for pair in body.pairs]
    return PairsAnswer(lens=body.lens, stored=library.grades.record(body.lens, graded))


@router.get("/pairs")
def list_pairs(listing: Annotated[PairListing, Query()], library: TheLibrary) -> PairList:
    """Newest first."""
    page = library.grades.page(listing.lens, listing.source, listing.limit, listing.cursor)
    items = [StoredPair(id=stored.id, lens=stored.lens, **stored.pair._asdict()) for stored in page.items]
    return PairList(items=items, total=page.total, next_cursor=page.next_cursor)


@router.delete("/pairs/{pair_id}", status_code=204)
def withdraw_pair(pair_id: IdInPath, library: TheLibrary) -> None:
    """The next adaptation forgets it."""
    library.grades.withdraw(pair_id)


@router.post("/lenses/{name}/pairs-from")
def make_pairs_from_labels(name: LensName, body: Labels, library: TheLibrary) -> LabelAnswer:
    """Images with the same label are similar, others dissimilar. Replaces this source's earlier pairs."""
    return LabelAnswer.model_validate(library.label_pairs.make(name, body.source, body.names))


@router.delete("/lenses/{name}/pairs-from", status_code=204)
def withdraw_pairs_from_labels(
    name: LensName, labels: Annotated[LabelSource, Query()], library: TheLibrary
) -> None:
    library.label_pairs.withdraw(name, labels.source)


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


class ExportRequest(Strict):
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
def export_feedback(
    name: LensName, request: Annotated[ExportRequest, Query()], library: TheLibrary
) -> Response:
    """The lens's judgements and pairs, with images named by content hash and path."""
    content, summary = library.feedback_export.run(name, request.format)
    file_name = f"{quote(name, safe='')}-feedback.{request.format}"
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{file_name}",
        _LEFT_OUT: str(summary.left_out),
    }
    return Response(content, media_type=_MEDIA_TYPES[request.format], headers=headers)


@router.post("/lenses/{name}/import")
def import_feedback(name: LensName, form: Annotated[ImportForm, File()], library: TheLibrary) -> ImportAnswer:
    """Adds what the lens lacks. A malformed file is refused whole."""
    return ImportAnswer.model_validate(library.feedback_import.run(name, form.file.file, form.encoding))
