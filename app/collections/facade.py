# mypy: ignore-errors
"""Methods that are on their way into the services."""

from typing import BinaryIO, cast

from likewise.app.collections import schemas
from likewise.app.collections.collections import CollectionSettings
from likewise.app.jobs.schemas import JobStarted
from likewise.app.search.queries import StoredQuery, checked_words
from likewise.app.search.search import SearchRequest
from likewise.learning.learners.base import Progress
from likewise.storage.records.queries import Words


class CollectionsFacade:
    def create_collection(self, body: schemas.NewCollection) -> schemas.Collection:
        query = StoredQuery(body.query_id) if body.query_id else None
        if body.text is not None:
            query = self.queries.of_text(checked_words(Words(body.text)), body.lens)
        if query:  # It refuses now what the lens cannot search with, rather than at the first question.
            self.search.rank(SearchRequest(query, body.lens, 1))
        start = (self.browser.ids_of(body.relevant), self.browser.ids_of(body.irrelevant), body.tag, query)
        return self.read_collection(self.collections.create(body.name, body.lens, *start))

    def list_collections(self) -> schemas.CollectionList:
        items = list(map(schemas.Collection.of, self.collections.every()))
        return schemas.CollectionList(items=items)

    def find_collection(self, name_or_id: str) -> int:
        return self.collections.id_of(name_or_id)

    def read_collection(self, collection_id: int) -> schemas.Collection:
        return schemas.Collection.of(self.collections.get(collection_id))

    def sort_collections(self, progress: Progress) -> None:
        """Returns when every collection has taken all marks into account, and all images that it can see."""
        if not self.jobs.is_paused():
            self.jobs.finish("build")
        self.sorting.catch_up(progress)

    def change_collection(self, collection_id: int, change: schemas.CollectionChange) -> schemas.Collection:
        settings = cast("CollectionSettings", change.model_dump(exclude_none=True))
        self.collections.change(collection_id, settings)
        return self.read_collection(collection_id)

    def delete_collection(self, collection_id: int) -> None:
        self.collections.delete(collection_id)

    def ask_questions(self, collection_id: int, request: schemas.QuestionRequest) -> schemas.QuestionList:
        asked = self.questions.next(collection_id, request.k)
        return schemas.QuestionList(items=list(map(schemas.Question.of, asked)))

    def read_collection_marks(self, collection_id: int) -> schemas.CollectionMarks:
        relevant, irrelevant = self.collections.marks(collection_id)
        return schemas.CollectionMarks(relevant=relevant, irrelevant=irrelevant)

    def mark_collection(self, collection_id: int, marks: schemas.MoreMarks) -> schemas.Collection:
        self.collections.mark(
            collection_id, *map(self.browser.ids_of, (marks.relevant, marks.irrelevant, marks.unmarked))
        )
        return self.read_collection(collection_id)

    def export_collection_marks(self, collection_id: int) -> tuple[str, bytes]:
        return self.marks_transfer.export(collection_id)

    def import_collection_marks(
        self, collection_id: int, file: BinaryIO, encoding: str | None = None
    ) -> schemas.MarksAnswer:
        summary = self.marks_transfer.import_table(collection_id, file, encoding)
        return schemas.MarksAnswer.model_validate(summary)

    def teach_lens(self, collection_id: int) -> JobStarted:
        return JobStarted(job_id=self.teaching.teach_lens(collection_id))
