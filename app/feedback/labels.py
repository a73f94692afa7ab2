"""Makes pairs from labels: images with the same tag or folder are similar, and others dissimilar."""

import math
import random
from bisect import bisect_right
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from likewise.app.common.class_folders import without_splits
from likewise.app.common.errors import NotFound
from likewise.app.common.text import listed
from likewise.app.feedback.schemas import Source
from likewise.storage.records import copy_folders, sources, tags
from likewise.storage.records.copy_folders import with_ancestors

MOST_IMAGES = 4_000
_FEWEST_OF_A_LABEL = 4
_MOST_OF_A_FILE = 3
_SIMILAR_AT_RANDOM = 2
_DISSIMILAR = 2


def thinned(tx: sa.Connection, groups: Collection[Sequence[int]]) -> list[list[int]]:
    """Keeps a few images of a video or a document that is labelled as a whole, or it would be its class."""
    label_of = {image_id: number for number, group in enumerate(groups) for image_id in group}
    for parts in {parts[0]: parts for parts in sources.parts_by_image(tx, label_of).values()}.values():
        if len(set(map(label_of.get, parts))) == 1:
            for spare in set(parts).difference(parts[:: math.ceil(len(parts) / _MOST_OF_A_FILE)]):
                del label_of[spare]
    return [[image_id for image_id in group if image_id in label_of] for group in groups]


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


def labels_of(tx: sa.Connection, source: Source, names: set[str]) -> dict[int, list[str]]:
    """Finds each image's labels: all of them, or those among `names`."""
    if source == "folders":
        return _classes(copy_folders.of_every_image(tx), {name.strip("/") for name in names})
    labels = tags.of_images(tx)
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


def surely_differ(one: str, other: str) -> bool:
    """Whether two folders are different classes. `2023/cats` and `2024/cats` may be one."""
    are_namesakes = one.rpartition("/")[2].casefold() == other.rpartition("/")[2].casefold()
    return not (are_namesakes or one in with_ancestors(other) or other in with_ancestors(one))


def _require(noun: str, names: set[str], known: set[str]) -> None:
    if unknown := sorted(names - known):
        raise NotFound(
            f"There is no {noun} named {listed(map(repr, unknown))}. "
            f"The {noun}s are: {listed(sorted(known)) or 'none'}."
        )
