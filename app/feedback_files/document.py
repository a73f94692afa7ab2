"""What a feedback file says, in either format. As JSON it is written as it stands here."""

from typing import Annotated, Final, Literal, Self

from pydantic import (
    AfterValidator,
    Base64Bytes,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from app.strict_model import StrictModel
from app.text import clean, plain_words
from storage.pairs import Source
from storage.queries import LONGEST_TEXT, MOST_EXAMPLES

FORMAT: Final = "likewise-feedback"
VERSION = 1
SHA256 = r"^[0-9a-fA-F]{64}$"


class _Part(StrictModel):
    model_config = ConfigDict(frozen=True)


class Reference(_Part):
    """A library image."""

    sha256: Annotated[str, StringConstraints(pattern=SHA256, to_lower=True)] | None = None
    path: Annotated[str, AfterValidator(clean)] | None = None

    @model_validator(mode="after")
    def _names_an_image(self) -> Self:
        if not (self.sha256 or self.path):
            raise ValueError("an image needs a `sha256` or a `path`")
        return self

    def __str__(self) -> str:
        return repr((self.path or self.sha256 or "")[:300])


class Judgement(_Part):
    """Its query is a `text`, or examples: library images (`query`) and outside `pictures`."""

    query: list[Reference] = Field([], fail_fast=True)
    pictures: list[Base64Bytes] = Field(default=[], fail_fast=True)
    text: Annotated[str, AfterValidator(plain_words), Field(min_length=1, max_length=LONGEST_TEXT)] | None = (
        None
    )
    relevant: list[Reference] = Field([], fail_fast=True)
    irrelevant: list[Reference] = Field([], fail_fast=True)
    shown: list[Reference] = Field([], fail_fast=True)

    @model_validator(mode="after")
    def _has_a_query(self) -> Self:
        if self.text and (self.query or self.pictures):
            raise ValueError("a judgement with a `text` has no `query` and no `pictures`")
        if not self.text and not 1 <= len(self.query) + len(self.pictures) <= MOST_EXAMPLES:
            raise ValueError(f"`query` and `pictures` must hold 1 to {MOST_EXAMPLES} examples")
        if both := set(self.relevant) & set(self.irrelevant):
            raise ValueError(f"{min(map(str, both))} is marked both relevant and irrelevant")
        return self


class Pair(_Part):
    a: Reference
    b: Reference
    similarity: float = Field(ge=0, le=1)
    source: Source | None = None


class Document(_Part):
    format: Literal["likewise-feedback"]
    version: int = Field(ge=1, le=VERSION)
    judgements: list[Judgement] = Field([], fail_fast=True)
    pairs: list[Pair] = Field([], fail_fast=True)

    @classmethod
    def of(cls, judgements: list[Judgement], pairs: list[Pair]) -> Self:
        return cls(format=FORMAT, version=VERSION, judgements=judgements, pairs=pairs)

    def references(self) -> set[Reference]:
        marked = (r for j in self.judgements for r in (*j.query, *j.relevant, *j.irrelevant, *j.shown))
        return {*marked, *(end for pair in self.pairs for end in (pair.a, pair.b))}
