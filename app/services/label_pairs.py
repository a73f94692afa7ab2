"""Turns tags or folder names into pairs. That is the only way in which labels reach a learner."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from app.errors import NotFound
from app.label_sampling import pairs_of, sample_groups
from app.services.lookups import lens_named
from app.services.scheduling import schedule_adaptation
from app.text import clean, listed
from storage import images, lenses, pairs, tags, tallies, trash
from storage.database import Database
from storage.pairs import Pair, Source


@dataclass(frozen=True)
class LabelSummary:
    lens: str
    labels: int
    images: int
    ambiguous_images: int
    similar_pairs: int
    dissimilar_pairs: int


@dataclass(frozen=True)
class LabelPairs:
    database: Database

    def make(self, lens_name: str, source: Source, names: Collection[str] = ()) -> LabelSummary:
        """Replaces the pairs that this source gave before. Without `names`, every label counts."""
        with self.database.writing() as tx:
            lens = lens_named(tx, lens_name)
            labels = _labels(tx, source, {clean(name) for name in names})
            members = defaultdict(list)
            for image_id, own in sorted(labels.items()):
                # An image with two labels would fuse them into one group.
                if len(own) == 1:
                    members[own[0]].append(image_id)
            groups = sample_groups(list(members.values()))
            taken = {pair.ends for pair in pairs.of_lens(tx, lens.id) if pair.source != source}
            taken |= tallies.marked_pairs(tx, lens.id)
            made = [
                Pair(*ends, grade, source) for ends, grade in pairs_of(groups).items() if ends not in taken
            ]
            _replace(tx, lens, source, made)
        similar, ambiguous = (
            sum(p.similarity == 1 for p in made),
            sum(len(own) > 1 for own in labels.values()),
        )
        return LabelSummary(
            lens.name, len(groups), sum(map(len, groups)), ambiguous, similar, len(made) - similar
        )

    def withdraw(self, lens_name: str, source: Source) -> None:
        with self.database.writing() as tx:
            _replace(tx, lens_named(tx, lens_name), source, [])


def _replace(tx: sa.Connection, lens: lenses.Lens, source: Source, made: Sequence[Pair]) -> None:
    wanted = set(made)
    outdated = [stored.id for stored in pairs.newest_first(tx, lens.id, source) if stored.pair not in wanted]
    pairs.delete(tx, outdated)
    trash.forget_feedback(tx, lens.id, source)
    if pairs.put(tx, lens.id, made, lens.feedback_revision + 1) or outdated:
        schedule_adaptation(tx, lenses.advance_feedback(tx, lens.id))


def _labels(tx: sa.Connection, source: Source, names: set[str]) -> dict[int, list[str]]:
    """Each image's labels among `names`. A named folder also labels the images below it."""
    labels = tags.every(tx) if source == "tags" else {i: [folder] for i, folder in images.folders(tx).items()}
    if not names:
        return labels
    if source == "folders":
        names = {name.strip("/") for name in names}
        labels = {image_id: _and_parents(folder) for image_id, [folder] in labels.items()}
    known = {label for own in labels.values() for label in own}
    if unknown := sorted(names - known):
        raise NotFound(
            f"There is no {source.removesuffix('s')} named {listed(map(repr, unknown))}. "
            f"The {source} are: {listed(sorted(known)) or 'none'}."
        )
    most = 1 if source == "folders" else None
    return {image_id: [label for label in own if label in names][:most] for image_id, own in labels.items()}


def _and_parents(folder: str) -> list[str]:
    parts = folder.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]
