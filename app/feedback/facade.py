# mypy: ignore-errors
"""Methods that are on their way into the services."""

from typing import BinaryIO

from likewise.app.feedback import schemas
from likewise.app.feedback.transfer import ExportSummary
from likewise.storage.records.feedback import Marks
from likewise.storage.records.pairs import Pair


class FeedbackFacade:
    def give_feedback(self, body: schemas.FeedbackBody) -> schemas.Feedback:
        ids = self.browser.ids_of
        marks = Marks(ids(body.relevant), ids(body.irrelevant), ids(body.shown, if_known=True))
        said = (marks, body.key, None if body.clicked is None else ids(body.clicked), ids(body.chosen))
        return schemas.Feedback.of(self.judgements.record(body.lens, self._named(body), *said))

    def list_feedback(self, listing: schemas.FeedbackListing) -> schemas.FeedbackList:
        page = self.judgements.page(listing.lens, listing.limit, listing.cursor, listing.kind)
        items = list(map(schemas.Feedback.of, page.items))
        return schemas.FeedbackList(items=items, total=page.total, next_cursor=page.next_cursor)

    def read_feedback(self, feedback_id: int) -> schemas.Feedback:
        return schemas.Feedback.of(self.judgements.get(feedback_id))

    def withdraw_feedback(self, feedback_id: int) -> None:
        self.judgements.withdraw(feedback_id)

    def read_marks(self, query: schemas.MarkedQuery) -> schemas.QueryMarks:
        return schemas.QueryMarks.of(self.marks.read(query.lens, query.asked))

    def change_marks(self, query: schemas.MarkedQuery, changes: schemas.MarkChanges) -> schemas.QueryMarks:
        said = (changes.relevant, True), (changes.irrelevant, False), (changes.unmarked, None)
        verdicts = {image_id: verdict for named, verdict in said for image_id in self.browser.ids_of(named)}
        shown = self.browser.ids_of(changes.shown, if_known=True)
        return schemas.QueryMarks.of(self.marks.change(query.lens, query.asked, verdicts, shown))

    def grade_pairs(self, body: schemas.PairsBody) -> schemas.PairsAnswer:
        ends = self.browser.ids_of([end for pair in body.pairs for end in (pair.a, pair.b)])
        graded = list(map(Pair, ends[::2], ends[1::2], (pair.similarity for pair in body.pairs)))
        return schemas.PairsAnswer(lens=body.lens, stored=self.grades.record(body.lens, graded))

    def list_pairs(self, listing: schemas.PairListing) -> schemas.PairList:
        page = self.grades.page(listing.lens, listing.source, listing.limit, listing.cursor)
        items = [schemas.StoredPair(id=one.id, lens=one.lens, **one.pair._asdict()) for one in page.items]
        return schemas.PairList(items=items, total=page.total, next_cursor=page.next_cursor)

    def withdraw_pair(self, pair_id: int) -> None:
        self.grades.withdraw(pair_id)

    def make_pairs_from_labels(self, lens: str, labels: schemas.Labels) -> schemas.LabelAnswer:
        summary = self.label_pairs.make(lens, labels.source, labels.names)
        return schemas.LabelAnswer.model_validate(summary)

    def withdraw_pairs_from_labels(self, lens: str, labels: schemas.LabelSource) -> None:
        self.label_pairs.withdraw(lens, labels.source)

    def export_feedback(self, lens: str, request: schemas.ExportRequest) -> tuple[bytes, ExportSummary]:
        return self.feedback_export.run(lens, request.format)

    def import_feedback(self, lens: str, file: BinaryIO, encoding: str | None = None) -> schemas.ImportAnswer:
        return schemas.ImportAnswer.model_validate(self.feedback_import.run(lens, file, encoding))
