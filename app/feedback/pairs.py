"""Records pairs of images that the user graded, or had made from tags or folders."""

import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.common.class_folders import without_splits
from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import lens_named, require_images
from likewise.app.common.paging import Page
from likewise.app.common.text import clean, listed
from likewise.app.feedback.corrections import note_withdrawn_labels, note_withdrawn_pair
from likewise.app.lenses.trigger import FeedbackChange
from likewise.storage.db.base import Database
from likewise.storage.records import copy_folders, feedback, lenses, pairs, tags, trash
from likewise.storage.records.copy_folders import with_ancestors
from likewise.storage.records.pairs import Pair, Source

MOST_IMAGES = 4_000
_FEWEST_OF_A_LABEL = 4
_SIMILAR_AT_RANDOM = 2
_DISSIMILAR = 2


@dataclass(frozen=True)
class LabelSummary:
    lens: str
    labels: int
    images: int
    ambiguous_images: int
    similar_pairs: int
    dissimilar_pairs: int


@dataclass(frozen=True)
class Grades:
    database: Database

    def record(self, lens_name: str, graded: Sequence[pairs.Pair]) -> int:
        """Stores graded pairs, and returns how many different ones."""
        if same := next((pair for pair in graded if pair.a == pair.b), None):
            raise InvalidRequest(f"A pair needs two images, but both ends are image {same.a}.")
        with self.database.writing() as tx:
            lens = lens_named(tx, lens_name)
            require_images(tx, (end for pair in graded for end in pair.ends))
            change = FeedbackChange(tx, lens)
            if pairs.put(tx, lens.id, graded, change.revision):
                change.finish()
        return len({pair.ends for pair in graded})

    def page(
        self, lens_name: str | None, source: pairs.Source | None, limit: int, before: int | None
    ) -> Page[pairs.StoredPair]:
        with self.database.reading() as tx:
            lens_id = None if lens_name is None else lens_named(tx, lens_name).id
            found = pairs.newest_first(tx, lens_id, source, limit + 1, before)
            next_cursor = str(found[limit - 1].id) if len(found) > limit else None
            return Page(found[:limit], pairs.count(tx, lens_id, source), next_cursor)

    def withdraw(self, pair_id: int) -> None:
        with self.database.writing() as tx:
            if (stored := pairs.get(tx, pair_id)) is None:
                raise NotFound(f"There is no pair with id {pair_id}.")
            change = FeedbackChange(tx, lens_named(tx, stored.lens))
            pairs.delete(tx, [pair_id])
            note_withdrawn_pair(tx, stored.lens_id, stored.pair)
            change.finish()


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
            taken |= feedback.marked_pairs(tx, lens.id)
            made = [
                Pair(a, b, grade, source)
                for (a, b), grade in pairs_of(groups).items()
                if (a, b) not in taken
                and (grade or source == "tags" or _surely_differ(labels[a][0], labels[b][0]))
            ]
            _replace(tx, lens, source, made)
        similar = sum(pair.similarity == 1 for pair in made)
        ambiguous = sum(len(own) > 1 for own in labels.values())
        return LabelSummary(
            lens.name, len(groups), sum(map(len, groups)), ambiguous, similar, len(made) - similar
        )

    def withdraw(self, lens_name: str, source: Source) -> None:
        with self.database.writing() as tx:
            _replace(tx, lens_named(tx, lens_name), source, [])


def sample_groups(groups: Sequence[Sequence[int]]) -> list[list[int]]:
    """Draws at most `MOST_IMAGES` in all. Large groups give way first, and then whole groups."""
    rng = random.Random(0)
    sizes = [len(group) for group in groups]
    caps = range(1, MOST_IMAGES + 1)
    cap = bisect_right(caps, MOST_IMAGES, key=lambda cap: sum(min(size, cap) for size in sizes))
    sampled, left = [], MOST_IMAGES
    for group in rng.sample(groups, len(groups)):
        if taken := min(len(group), max(cap, _FEWEST_OF_A_LABEL), left):
            sampled.append(rng.sample(group, taken))
            left -= taken
    return sampled


def pairs_of(groups: Sequence[Sequence[int]]) -> dict[tuple[int, int], float]:
    """Grades pairs within and between groups, lower id first; at most five pairs an image.

    A ring keeps each group connected, and random chords make it hard for wrong marks to cut it.
    """
    rng = random.Random(0)
    everyone = [image for group in groups for image in group]
    found: dict[tuple[int, int], float] = {}
    start = 0
    for group in groups:
        size, outside = len(group), len(everyone) - len(group)
        for position, image in enumerate(group):
            chords = rng.sample(range(2, size), min(_SIMILAR_AT_RANDOM, max(size - 2, 0)))
            alike = [group[(position + step) % size] for step in (1, *chords) if size > 1]
            steps = rng.sample(range(outside), min(_DISSIMILAR, outside))
            unlike = [everyone[(start + size + step) % len(everyone)] for step in steps]
            for others, similarity in ((alike, 1.0), (unlike, 0.0)):
                found |= {(min(image, other), max(image, other)): similarity for other in others}
        start += size
    return found


def _replace(tx: sa.Connection, lens: lenses.Lens, source: Source, made: Sequence[Pair]) -> None:
    wanted, change = set(made), FeedbackChange(tx, lens)
    outdated = [stored.id for stored in pairs.newest_first(tx, lens.id, source) if stored.pair not in wanted]
    pairs.delete(tx, outdated)
    if outdated:
        note_withdrawn_labels(tx, lens.id, source)
    trash.forget_feedback(tx, lens.id, source)
    if pairs.put(tx, lens.id, made, change.revision) or outdated:
        change.finish()


def _labels(tx: sa.Connection, source: Source, names: set[str]) -> dict[int, list[str]]:
    """Finds each image's labels: all of them, or those among `names`."""
    if source == "folders":
        return _classes(copy_folders.of_every_image(tx), {name.strip("/") for name in names})
    labels = tags.every(tx)
    _require("tag", names, {label for own in labels.values() for label in own})
    return {image: [tag for tag in own if tag in names] for image, own in labels.items()} if names else labels


def _classes(folders: dict[int, list[str]], names: set[str]) -> dict[int, list[str]]:
    """Labels images by their folders, without splits. A named folder also labels the images below it."""
    in_use = {folder for own in folders.values() for folder in own}
    known = {name: tuple(name.split("/")) for folder in in_use for name in with_ancestors(folder)}
    _require("folder", names, set(known))
    classes, label_of = without_splits(known.values()), {}
    for folder in in_use:
        if not names:
            label_of[folder] = "/".join(classes[known[folder]] or ())
        elif named := next((name for name in with_ancestors(folder) if name in names), None):
            label_of[folder] = "/".join(classes[known[named]] or known[named])
    # In `cat/images` beside `dog/images`, the last name tells nothing.
    if len({label.rpartition("/")[2] for label in label_of.values() if label}) == 1:
        label_of = {folder: label.rpartition("/")[0] or label for folder, label in label_of.items()}
    return {image: sorted({label_of.get(f, "") for f in own} - {""}) for image, own in folders.items()}


def _surely_differ(one: str, other: str) -> bool:
    """Whether two folders are different classes. `2023/cats` and `2024/cats` may be one."""
    are_namesakes = one.rpartition("/")[2].casefold() == other.rpartition("/")[2].casefold()
    return not (are_namesakes or one in with_ancestors(other) or other in with_ancestors(one))


def _require(noun: str, names: set[str], known: set[str]) -> None:
    if unknown := sorted(names - known):
        raise NotFound(
            f"There is no {noun} named {listed(map(repr, unknown))}. "
            f"The {noun}s are: {listed(sorted(known)) or 'none'}."
        )
