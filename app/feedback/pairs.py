"""Records pairs of images that the user graded, or had made from tags or folders."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import lens_named, require_images
from likewise.app.common.schemas import Page
from likewise.app.common.text import clean
from likewise.app.feedback.corrections import WHOLE, note
from likewise.app.feedback.labels import labels_of, pairs_of, sample_groups, surely_differ, thinned
from likewise.app.feedback.schemas import LabelAnswer, Labels, PairListing, PairsAnswer, PairsBody, StoredPair
from likewise.app.feedback.searches import LABELS, PAIRS
from likewise.app.images.selection import ids_of
from likewise.app.lenses.trigger import FeedbackChange
from likewise.storage.db.base import Database
from likewise.storage.records import feedback, lenses, pairs, trash
from likewise.storage.records.pairs import Pair, Source


@dataclass(frozen=True)
class Pairs:
    database: Database

    def grade(self, body: PairsBody) -> PairsAnswer:
        with self.database.writing() as tx:
            ends = ids_of(tx, [end for pair in body.pairs for end in (pair.a, pair.b)])
            graded = list(map(Pair, ends[::2], ends[1::2], (pair.similarity for pair in body.pairs)))
            if same := next((pair for pair in graded if pair.a == pair.b), None):
                raise InvalidRequest(f"A pair needs two images, but both ends are image {same.a}.")
            change = FeedbackChange(tx, lens := lens_named(tx, body.lens))
            require_images(tx, ends)
            if pairs.put(tx, lens.id, graded, change.revision):
                change.finish()
        return PairsAnswer(lens=body.lens, stored=len({pair.ends for pair in graded}))

    def page(self, listing: PairListing) -> Page[StoredPair]:
        with self.database.reading() as tx:
            lens_id = lens_named(tx, listing.lens).id if listing.lens else None
            rows, total = pairs.newest_first(tx, lens_id, listing.source, listing.limit + 1, listing.cursor)
        items = [StoredPair(**row._asdict()) for row in rows[: listing.limit]]
        next_cursor = str(items[-1].id) if len(rows) > len(items) else None
        return Page(items=items, total=total, next_cursor=next_cursor)

    def withdraw(self, pair_id: int) -> None:
        with self.database.writing() as tx:
            if (pair := pairs.get(tx, pair_id)) is None:
                raise NotFound(f"There is no pair with id {pair_id}.")
            change = FeedbackChange(tx, lens := lens_named(tx, pair.lens))
            pairs.delete(tx, lens.id, [(pair.a, pair.b)])
            note(tx, lens.id, f"{PAIRS}{min(pair.a, pair.b)}", {max(pair.a, pair.b): None})
            change.finish()

    def make_from_labels(self, lens_name: str, request: Labels) -> LabelAnswer:
        """Replaces the pairs that this source gave before. Without `names`, every label counts."""
        source, members = request.source, defaultdict(list)
        with self.database.writing() as tx:
            lens, labels = lens_named(tx, lens_name), labels_of(tx, source, set(map(clean, request.names)))
            for image_id, own in sorted(labels.items()):
                if len(own) == 1:  # An image with two labels would fuse them into one group.
                    members[own[0]].append(image_id)
            groups = sample_groups(thinned(tx, members.values()))
            taken = {pair.ends for pair in pairs.of_lens(tx, lens.id) if pair.source != source}
            taken |= feedback.marked_pairs(tx, lens.id)
            made = [
                Pair(a, b, grade, source)
                for (a, b), grade in pairs_of(groups).items()
                if (a, b) not in taken
                and (grade or source == "tags" or surely_differ(labels[a][0], labels[b][0]))
            ]
            _replace(tx, lens, source, made)
        similar = sum(pair.similarity == 1 for pair in made)
        return LabelAnswer(
            lens=lens.name,
            labels=len(groups),
            images=sum(map(len, groups)),
            ambiguous_images=sum(len(own) > 1 for own in labels.values()),
            similar_pairs=similar,
            dissimilar_pairs=len(made) - similar,
        )

    def withdraw_from_labels(self, lens_name: str, source: Source) -> None:
        with self.database.writing() as tx:
            _replace(tx, lens_named(tx, lens_name), source, [])


def _replace(tx: sa.Connection, lens: lenses.Lens, source: Source, made: Sequence[Pair]) -> None:
    change = FeedbackChange(tx, lens)
    if outdated := {pair for pair in pairs.of_lens(tx, lens.id) if pair.source == source}.difference(made):
        pairs.delete(tx, lens.id, [(pair.a, pair.b) for pair in outdated])
        note(tx, lens.id, LABELS + source, {WHOLE: None})  # so that no file brings any back
    trash.forget_feedback(tx, lens.id, source)
    if pairs.put(tx, lens.id, made, change.revision) or outdated:
        change.finish()
