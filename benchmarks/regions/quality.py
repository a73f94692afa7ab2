"""What simulated marks add to a search inside pictures, and how well they gather a collection of a thing."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from benchmarks.regions.boxed_set import BoxedSet, average_precision, indexed
from benchmarks.tables import print_header, print_row

MARKS = 10
PAGES, PAGE = 3, 20  # of a collection's questions


def measure_marks(sets: Sequence[BoxedSet], *, verified: bool) -> None:
    """Marks the first results where they were outlined, and scores the rest before and after."""
    print_header("set", "queries", "mAP", "of the rest", f"after {MARKS} marks", "gain")
    for one in sets:
        first, before, after = list[float](), list[float](), list[float]()
        with indexed(one.in_library, verified=verified) as (library, ids):
            for query in one.queries():
                hits = library.search(query.picture, 1000, crop=query.box, inside=True)
                wanted, ranking = {ids[path] for path in query.wanted}, [hit.id for hit in hits]
                first.append(average_precision(ranking, wanted))
                if rest := wanted.difference(marked := ranking[:MARKS]):
                    refined = library.refine(hits, **_verdicts(marked, wanted))
                    before.append(average_precision(ranking[MARKS:], rest))
                    after.append(average_precision([hit.id for hit in refined if hit.id not in marked], rest))
        means = (f"{fmean(scores):.3f}" for scores in (first, before, after))
        print_row(one.name, str(len(first)), *means, f"{fmean(after) - fmean(before):+.3f}")


def measure_collections(sets: Sequence[BoxedSet]) -> None:
    """Starts a collection from one box of each label, and answers its questions."""
    print_header("set", "labels", "precision", "as estimated", "recall", "as estimated", "unmarked members")
    for one in sets:
        rows, unmarked = list[tuple[float | None, ...]](), list[bool]()
        with indexed(one.in_library) as (library, ids):
            for query in {query.label: query for query in one.queries()}.values():
                thing = library.search(query.picture, 1, crop=query.box, inside=True).query_id
                collection, marked = library.create_collection(query.label, query_id=thing), set[int]()
                wanted = {ids[path] for path in query.wanted}
                for _ in range(PAGES):
                    marked.update(asked := [image.id for image in library.questions(collection, PAGE)])
                    collection = library.mark(collection, **_verdicts(asked, wanted))
                members = {image.id for image in library.images(where={"collection": collection.id})}
                found = len(members & wanted)
                precision = found / len(members) if members else None
                rows.append((precision, collection.precision, found / len(wanted), collection.recall))
                unmarked += [image_id in wanted for image_id in members - marked]
                library.delete_collection(collection)
        means = (fmean(value for value in column if value is not None) for column in zip(*rows, strict=True))
        joined = f"{sum(unmarked)} of {len(unmarked)} right"
        print_row(one.name, str(len(rows)), *(f"{mean:.2f}" for mean in means), joined)


def _verdicts(shown: Iterable[int], wanted: set[int]) -> dict[str, Any]:
    return {"relevant": wanted.intersection(shown), "irrelevant": set(shown) - wanted}
