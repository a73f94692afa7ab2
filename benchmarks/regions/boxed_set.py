"""Pictures with people's boxes around the things in them, and a scratch library of them."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.labelled_set import QUERY_EVERY
from likewise import Library
from likewise.app.sdk.arguments import Edges

_LEAST_AREA, _FEWEST_PICTURES = 0.02, 5


class Query(NamedTuple):
    label: str
    picture: Path
    box: Edges
    wanted: set[Path]  # in the library


@dataclass(frozen=True)
class BoxedSet:
    name: str
    pictures: list[Path]
    boxes: dict[str, dict[Path, Edges]]  # each picture's largest, by label

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (table := folder / "boxes.csv").is_file():
            raise SystemExit(f"{folder} has no boxes.csv.")
        boxes = defaultdict[str, dict[Path, Edges]](dict)
        for row in csv.DictReader(table.read_text(encoding="utf-8").splitlines()):
            box = float(row["left"]), float(row["top"]), float(row["right"]), float(row["bottom"])
            own, picture = boxes[row["label"]], folder / "pictures" / row["file"]
            own[picture] = max(own.get(picture, box), box, key=_area)
        return cls(folder.resolve().name, sorted((folder / "pictures").iterdir()), boxes)

    @property
    def in_library(self) -> list[Path]:
        return [path for n, path in enumerate(self.pictures) if n % QUERY_EVERY]

    def queries(self) -> Iterator[Query]:
        """Yields the boxes of the other pictures that are not tiny, and whose label the library has."""
        held = set(self.in_library)
        for label, by_picture in self.boxes.items():
            wanted = held & by_picture.keys()
            for picture, box in by_picture.items():
                if picture not in held and len(wanted) >= _FEWEST_PICTURES and _area(box) >= _LEAST_AREA:
                    yield Query(label, picture, box, wanted)


@contextmanager
def indexed(pictures: Sequence[Path], *, verified: bool = False) -> Iterator[tuple[Library, dict[Path, int]]]:
    """Yields a library of the pictures with its index of regions, and their ids."""
    with tempfile.TemporaryDirectory() as data, Library(data) as library:
        ids = {path: added.id or 0 for path, added in zip(pictures, library.add(pictures), strict=True)}
        library.index_regions()
        library.index_originals(verified)
        yield library, ids


def average_precision(ranking: Sequence[int], wanted: Collection[int]) -> float:
    ranks = [rank for rank, image_id in enumerate(ranking, 1) if image_id in wanted]
    return sum(n / rank for n, rank in enumerate(ranks, 1)) / len(wanted)


def _area(box: Edges) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
