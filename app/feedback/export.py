"""Gathers a lens's feedback into a file's document, with the time of each mark and withdrawal."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import sqlalchemy as sa

from likewise.app.common.descriptors import computed_among
from likewise.app.common.schemas import Box
from likewise.app.feedback import formats
from likewise.app.feedback.corrections import WHOLE, standing, standing_clicks, time_of
from likewise.app.feedback.formats import Document, name_of, references_to
from likewise.app.feedback.schemas import Format
from likewise.app.feedback.searches import (
    CLICKS,
    MARKS,
    Outside,
    Search,
    by_subject,
    click_name,
    judgements_of,
    origin_of,
    parts_of,
)
from likewise.app.images.matching import Reference
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.storage.records import clicks, decisions, pairs
from likewise.storage.records.decisions import Decisions
from likewise.storage.records.lenses import Lens

_BYTES_OF_CLICKS = 60 * 2**20  # of an export, so that it can be imported
_BYTES_A_RESULT = 300


def document_of(tx: sa.Connection, lens: Lens, file_format: Format) -> tuple[Document, int]:
    """Gives what the format can hold, and counts the judgements that it cannot."""
    every, graded = judgements_of(tx, lens.id), pairs.of_lens(tx, lens.id)
    judged = [(search, one.marks) for search, one in every if _fits(search, file_format)]
    clicked, stored = _newest_clicks(tx, lens.id, file_format), decisions.of_lens(tx, lens.id)
    groups = by_subject(every)
    last = {s: standing(groups[s], stored[s]) for s in {**stored, **groups} if s.startswith(MARKS)}
    withdrawn = list(_withdrawn(last, file_format))
    ids = [end for pair in graded for end in pair.ends]
    ids += [i for search, marks in judged for i in (*search.inside, *marks.verdicts(), *marks.shown)]
    ids += [i for search, record in clicked for i in (*search.inside, *record.clicks.shown)]
    ids += [i for inside, _, image_id, _ in withdrawn for i in (*inside, image_id)]
    named, origin = references_to(tx, set(ids)), origin_of(tx)

    document = Document(format=formats.FORMAT, version=formats.VERSION)
    for search, marks in judged:
        lists = {"relevant": marks.relevant, "irrelevant": marks.irrelevant, "shown": marks.shown}
        document.judgements.append(judgement := formats.Judgement(**_fields(search, named, lists)))
        judgement.query_boxes = list(map(Box.of, search.boxes))
        judgement.boxes = {name_of(named[i]): Box.of(edges) for i, edges in marks.boxes.items()}
        for image_id, verdict in marks.verdicts().items():
            if (word := last[search.subject][image_id]).verdict == verdict and word.at:
                judgement.times[name_of(named[image_id])] = word.at
    for search, record in clicked:
        name = click_name(record, origin)
        held = standing_clicks(record, stored.pop(CLICKS + name, {}))
        fields = _fields(search, named, vars(record.clicks))
        document.clicks.append(formats.ClickRecord(**fields, name=name, at=held.at if held else None))
    for inside, rest, image_id, at in withdrawn:
        if named.keys() >= {*inside, image_id}:
            query, image = [named[i] for i in inside], named[image_id]
            document.withdrawn.append(formats.Withdrawal(query=query, rest=rest or None, image=image, at=at))
    for subject, said in stored.items():
        if subject.startswith(CLICKS) and said[WHOLE].verdict is None:
            document.withdrawn_clicks[subject.removeprefix(CLICKS)] = time_of(said[WHOLE])
    for a, b, similarity, source in graded:
        document.pairs.append(formats.Pair(a=named[a], b=named[b], similarity=similarity, source=source))
    examples = (example for search, _ in (*judged, *clicked) for example in search.outside)
    document.fingerprints = computed_among(tx, sorted({name for one in examples for name in one.vectors}))
    if has_others := set(lens.descriptors) != set(DEFAULT_DESCRIPTORS):
        document.descriptors = list(lens.descriptors)
    if not (judged or clicked or document.withdrawn or document.withdrawn_clicks):
        document.version = 2 if has_others else 1  # the lowest that holds it
    return document, len(every) - len(judged)


def _withdrawn(
    last: Mapping[str, Decisions], file_format: Format
) -> Iterator[tuple[list[int], str, int, datetime]]:
    """Yields the two parts of the query, the image and the time of each mark that was taken back."""
    for subject, words in last.items():
        inside, rest = parts_of(subject)
        if file_format == "json" or not rest:
            yield from ((inside, rest, i, at) for i, (verdict, at) in words.items() if verdict is None and at)


def _newest_clicks(
    tx: sa.Connection, lens_id: int, file_format: Format
) -> list[tuple[Search, clicks.ClickRecord]]:
    """Lists the newest click records that a file has room for, oldest first. Those with a click go first."""
    found, size = [], 0
    for record in chain(*(clicks.newest_first(tx, lens_id, has_click=has) for has in (True, False))):
        page, search = record.clicks, Search.of(tx, *record.query)
        if page.shown and search and _fits(search, file_format):
            results = len(search.inside) + len(page.shown) + len(page.clicked) + len(page.chosen)
            size += results * _BYTES_A_RESULT + sum(map(_byte_size, search.outside)) * 4 // 3
            if size > _BYTES_OF_CLICKS:
                break
            found.append((search, record))
    return sorted(found, key=lambda both: both[1].id)


def _fits(search: Search, file_format: Format) -> bool:
    # The vectors of an example may have gone with their descriptor.
    return all(map(_byte_size, search.outside)) and (file_format == "json" or not search.rest)


def _byte_size(example: Outside) -> int:
    return len(example.picture or b"") + sum(row.nbytes for row in example.vectors.values())


def _fields(
    search: Search, named: Mapping[int, Reference], results: dict[str, Sequence[int]]
) -> dict[str, Any]:
    """Gives the fields of a search in a file: its examples, its words, and these lists of `results`."""

    def encoded(example: Outside) -> dict[str, bytes]:
        return {name: b64encode(row.astype("<f4").tobytes()) for name, row in example.vectors.items()}

    supplied = [encoded(one) for one in search.outside if one.picture]
    return {
        **{name: [named[i] for i in ids] for name, ids in (results | {"query": search.inside}).items()},
        "pictures": [b64encode(one.picture) for one in search.outside if one.picture],
        "picture_vectors": supplied if any(supplied) else [],
        "vectors": [encoded(one) for one in search.outside if not one.picture],
        **search.words._asdict(),
    }
