"""Reads classes from folders, also where a data set is divided into splits such as `train` and `test`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

Folder = tuple[str, ...]

_SPLIT = re.compile(
    r"""(?<![^\W\d_])
    (train|test|val|eval|dev|holdout|pred|query|gallery|fold[\W_]?\d+|split[\W_]?\d+)
    (?:ing|id|idation|uation|ict|iction)?(?:set|data|images)?
    (?![^\W\d_])""",
    re.VERBOSE | re.IGNORECASE,
)


def without_splits(folders: Iterable[Folder]) -> dict[Folder, Folder | None]:
    """Maps each folder to its path without splits. A split's own pictures beside classes have none."""
    wanted, children = set(folders), defaultdict[Folder, set[str]](set)
    for folder in wanted:
        for depth, name in enumerate(folder):
            children[folder[:depth]].add(name)
    splits, unlabelled = set[Folder](), set[Folder]()
    for parent, names in children.items():
        below = {name: children.get((*parent, name), set()) for name in names}
        found = {(*parent, name) for name in _splits_among(below)}
        # Unpacking `train.zip` into `train` gives `train/train`.
        found |= {(*split, split[-1]) for split in found if below[split[-1]] == {split[-1]}}
        splits |= found
        if any(below[split[len(parent)]] for split in found):
            unlabelled |= found
    return {
        folder: None
        if folder in unlabelled
        else tuple(name for depth, name in enumerate(folder, 1) if folder[:depth] not in splits)
        for folder in wanted
    }


def _splits_among(siblings: Mapping[str, set[str]]) -> set[str]:
    """Finds the splits among folders, given the subfolders of each. A name is not enough: trains exist."""
    named = {name: match[1].lower() for name in siblings if (match := _SPLIT.search(name))}
    if len(set(named.values())) < 2:
        return set()
    seen = Counter(child.casefold() for name in named for child in siblings[name])
    classes = {child for child, count in seen.items() if count > 1}
    if not classes and len(named) < len(siblings):
        return set()
    with_classes = (name for name, below in siblings.items() if classes & set(map(str.casefold, below)))
    return {*named, *with_classes}
