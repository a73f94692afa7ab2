"""A picture and words together: mean average precision on a set whose labels.csv has a `type` and a `colour`.

Each picture is asked for with each other colour in which its type has at least three pictures ("but"), and
without its own colour. Each type's name is asked for without each of its colours. A row ranks the same
searches by the query alone, by the added words alone, and by both. The last column is the fraction of the
right results found in two pages of ten, without marks and with the first page marked.

    python -m benchmarks.words_and_pictures PATH [--sample 400] [--descriptor siglip]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.descriptions import pictures_in_class_folders, raw_vectors, seeded_sample
from benchmarks.labelled_set import labels_in_column
from benchmarks.tables import print_header, print_row
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.learning.ranking.composition import Composition, refine_composition
from likewise.learning.types import Floats

FEWEST_RIGHT = 3
FEWEST_OF_A_NAMED_TYPE = 10
PAGE = 10
MOST_MARKED_SEARCHES = 100
KINDS = ("a picture, but a colour", "a picture, without its colour", "a type's name, without a colour")


@dataclass(frozen=True)
class Search:
    kind: str
    example: list[int]  # its row, if there is one
    right: NDArray[np.bool_]
    wanted: str | None = None
    avoided: str | None = None


def searches(types: NDArray[np.str_], colours: NDArray[np.str_]) -> Iterator[Search]:
    def common_colours(name: str) -> list[str]:
        found, counts = np.unique(colours[types == name], return_counts=True)
        return list(map(str, found[counts >= FEWEST_RIGHT]))

    for row, (name, own) in enumerate(zip(types.tolist(), colours.tolist(), strict=True)):
        for colour in common_colours(name):
            if colour != own:
                yield Search(KINDS[0], [row], (types == name) & (colours == colour), wanted=colour)
            else:
                yield Search(KINDS[1], [row], (types == name) & (colours != own), avoided=own)
    for name in np.unique(types).tolist():
        for colour in common_colours(name) if (types == name).sum() >= FEWEST_OF_A_NAMED_TYPE else ():
            yield Search(KINDS[2], [], (types == name) & (colours != colour), name, colour)


def average_precision(distances: Floats, search: Search) -> float:
    order = np.argsort(distances)
    places = np.flatnonzero(search.right[order[~np.isin(order, search.example)]]) + 1
    return float((np.arange(1, len(places) + 1) / places).mean())


def found_in_two_pages(
    raw: Floats, background: Floats, wish: Composition, search: Search, marking: bool
) -> float:
    seen = np.zeros(len(raw), np.bool_)
    for _ in range(2):
        marked = seen & marking
        refined = refine_composition(
            wish, raw[marked & search.right], raw[marked & ~search.right], background
        )
        distances = np.where(seen, np.inf, refined(raw))
        distances[search.example] = np.inf
        seen[np.argsort(distances)[:PAGE]] = True
    return float((seen & search.right).sum() / search.right.sum())


def measure(raw: Floats, asked: list[Search], descriptor: str) -> list[str]:
    background = raw[np.random.default_rng(0).permutation(len(raw))[:256]]
    precisions, found = [], []
    for number, search in enumerate(asked):
        wanted, avoided = (
            TEXT_TOWERS[descriptor].get()(name.replace("_", " ")) if name else None
            for name in (search.wanted, search.avoided)
        )
        wish = Composition.of(raw[search.example], wanted, avoided, background)
        # Nearest first: to the example, to the wanted words, and to the opposite of the avoided ones.
        parts = [*raw[search.example], wanted, None if avoided is None else -avoided]
        ways = [-(raw @ part) for part in parts if part is not None]
        ways.append(refine_composition(wish, raw[:0], raw[:0], background)(raw))
        precisions.append([average_precision(distances, search) for distances in ways])
        if number % (len(asked) // MOST_MARKED_SEARCHES + 1) == 0:
            found.append([found_in_two_pages(raw, background, wish, search, way) for way in (False, True)])
    unmarked, marked = np.mean(found, axis=0)
    return [*(f"{mean:.3f}" for mean in np.mean(precisions, axis=0)), f"{unmarked:.3f} → {marked:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a folder of class folders, with a labels.csv")
    parser.add_argument("--sample", type=int, help="how many pictures to draw; default: all")
    parser.add_argument("--descriptor", choices=list(TEXT_TOWERS), default="siglip")
    arguments = parser.parse_args()
    paths = seeded_sample(pictures_in_class_folders(arguments.folder), arguments.sample)
    types, colours = (
        np.array(labels_in_column(arguments.folder, paths, name)) for name in ("type", "colour")
    )
    raw = raw_vectors(paths, arguments.descriptor)
    answerable = [search for search in searches(types, colours) if search.right.sum() >= FEWEST_RIGHT]
    print_header("search", "searches", "query alone", "words alone", "both", "found, and with marks")
    for kind in KINDS:
        if asked := [search for search in answerable if search.kind == kind]:
            print_row(kind, str(len(asked)), *measure(raw, asked, arguments.descriptor))


if __name__ == "__main__":
    main()
