"""Teaching a lens by pairs of images."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.feedback import FeedbackListing
from app.api.fields import MOST_IDS, Folder, Id, IdInPath, LensName, Presented, Strict, TheLibrary
from app.services.lenses import DEFAULT_LENS
from storage import pairs

router = APIRouter(tags=["feedback"])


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
