"""Merges a feedback file into a lens: each search is there once, and the later word on each mark holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import zip_longest

import numpy as np
import sqlalchemy as sa

from likewise.app.common.descriptors import descriptors_named
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean, sentence
from likewise.app.feedback import corrections
from likewise.app.feedback.corrections import WHOLE, Changes, corrected, standing_clicks, time_of
from likewise.app.feedback.formats import ClickRecord, Document, Judgement, Searched, name_of
from likewise.app.feedback.schemas import Tally
from likewise.app.feedback.searches import (
    CLICKS,
    IMPORTED,
    LABELS,
    PAIRS,
    Outside,
    Search,
    by_subject,
    click_name,
    judgements_of,
    marks_subject,
    origin_of,
)
from likewise.app.images.matching import Reference
from likewise.app.lenses.trigger import FeedbackChange
from likewise.app.search.queries import checked_vectors, marker_of
from likewise.features.analyse import Analysis
from likewise.features.errors import UnknownDescriptor
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash
from likewise.storage.records import clicks, decisions, feedback, pairs, queries
from likewise.storage.records.clicks import Clicks
from likewise.storage.records.decisions import Decision, Decisions
from likewise.storage.records.feedback import Boxes, Feedback, Marks, QueryIds
from likewise.storage.records.lenses import Lens
from likewise.storage.records.vectors import EXAMPLE_VECTORS


@dataclass
class _Offer:
    """All that a file says of one query's marks."""

    entries: list[tuple[Search, Marks]] = field(default_factory=list)
    said: Decisions = field(default_factory=dict)

    def add(self, image_id: int, decision: Decision) -> None:
        self.said[image_id] = max(decision, self.said.get(image_id, decision), key=time_of)

    def withdraw(self, image_id: int, at: datetime) -> None:
        """No export both marks and withdraws, so a mark without a time was written in as a correction."""
        mark = self.said.get(image_id)
        self.add(image_id, Decision(mark.verdict if mark and not mark.at else None, at))


@dataclass
class Merge:
    """Changes the lens as part of its next feedback revision."""

    tx: sa.Connection
    lens: Lens
    document: Document
    ids: Mapping[Reference, int]
    pictures: Mapping[bytes, Analysis]  # of the file's, each with what the library keeps as its thumbnail
    skipped_marks: int = 0
    clicked_searches: int = 0
    overruled: int = 0  # marks, pairs and click records on which the lens has the later word
    withdrawn: int = 0  # marks and click records that the file took back
    withdrawn_clicks: list[int] = field(default_factory=list)  # the revisions of records that went or changed
    problems: list[str] = field(default_factory=list)
    teaches: bool = False  # whether marks on whole pictures have changed, or a click record has gone

    def __post_init__(self) -> None:
        self._revision, self._origin = self.lens.feedback_revision + 1, origin_of(self.tx)
        self._computed = {picture.thumbnail: picture.vectors for picture in self.pictures.values()}

    def run(self, other_names: Mapping[str, str]) -> dict[str, Tally]:
        """Takes the result of `other_names`, and counts the file's judgements, pairs and clicks."""
        change = FeedbackChange(self.tx, self.lens)
        tallies = {"judgements": self._add_judgements(), "pairs": self._add_pairs()}
        tallies["clicks"] = self._add_clicks(other_names)
        if self.withdrawn or any(tally.imported for tally in tallies.values()):
            oldest = min(self.withdrawn_clicks, default=None)
            teaches = self.teaches or bool(tallies["pairs"].imported or tallies["clicks"].imported)
            change.finish(teaches=teaches, clicked_searches=self.clicked_searches, withdrawn_clicks=oldest)
        return tallies

    def _add_judgements(self) -> Tally:
        tally, offers = Tally(), defaultdict[str, _Offer](_Offer)
        for entry in self.document.judgements:
            marks = self._marks(entry, search := self._search(entry))
            if search is None or not (verdicts := marks.verdicts()):
                tally.skipped += 1
                continue
            (offer := offers[search.subject]).entries.append((search, marks))
            for reference in entry.verdicts():
                if (image_id := self.ids.get(reference, 0)) in verdicts:
                    offer.add(image_id, Decision(verdicts[image_id], entry.times.get(name_of(reference))))
        for gone in self.document.withdrawn:
            if self.ids.keys() >= set(gone.query) and gone.image in self.ids:
                subject = marks_subject(self._found(gone.query), gone.rest or "")
                offers[subject].withdraw(self.ids[gone.image], gone.at)
        judged = by_subject(judgements_of(self.tx, self.lens.id))
        for subject, offer in offers.items():
            before = tally.imported, self.withdrawn
            self._settle(subject, offer, judged[subject], tally)
            is_inside = any(s.boxes for s, _ in offer.entries) or any(one.inside for one in judged[subject])
            self.teaches |= not is_inside and before != (tally.imported, self.withdrawn)
        return tally

    def _settle(self, subject: str, offer: _Offer, judgements: Sequence[Feedback], tally: Tally) -> None:
        stored = self._decisions[subject]
        held = corrections.standing(judgements, stored)
        new = held | {i: corrections.settled(held.get(i), word) for i, word in offer.said.items()}
        decisions.put(self.tx, self.lens.id, subject, {i: d for i, d in new.items() if d != stored.get(i)})
        self.overruled += sum(new[i].verdict != said.verdict for i, said in offer.said.items())
        had = {i: word.verdict for i, word in held.items()}
        changes = {i: word.verdict for i, word in new.items() if word.verdict != had.get(i)}
        self.withdrawn += list(changes.values()).count(None)
        if judgements:
            # A box belongs to its mark, so the file's holds where the file has the later word.
            offered, placed = (
                {i: box for _, m in offer.entries for i, box in m.boxes.items()},
                feedback.boxes(judgements),
            )
            boxes = {i: box for i, box in offered.items() if new[i] != held.get(i) and box != placed.get(i)}
            self._amend(offer, judgements, changes | {i: new[i].verdict for i in boxes}, boxes, tally)
            return
        # Searches of one query that the file holds apart stay apart, and may disagree as they did.
        last = {i: verdict for _, marks in offer.entries for i, verdict in marks.verdicts().items()}
        overruled = {i: changes.get(i) for i in last if changes.get(i) != last[i]}
        for search, marks in offer.entries:
            if (kept := corrected(marks, overruled)).verdicts():
                feedback.add(self.tx, self.lens.id, self._stored(search), kept, self._revision)
                tally.imported += 1
            else:
                tally.skipped += 1

    def _amend(
        self, offer: _Offer, judgements: Sequence[Feedback], changes: Changes, boxes: Boxes, tally: Tally
    ) -> None:
        """Brings the changes to the judgements that a query has. It gets no further one."""
        new = {one.id: corrected(one.marks, changes, boxes) for one in judgements}
        added = changes.keys() - feedback.verdicts(judgements).keys()
        for n, (_, marks) in enumerate(offer.entries):
            own = judgements[n if len(judgements) == len(offer.entries) else -1].id
            has_whole_page = set(new[own].shown) < set(marks.shown)
            if has_whole_page or not changes.keys().isdisjoint(marks.verdicts()):
                shown = marks.shown if has_whole_page else [*new[own].shown, *marks.shown]
                new[own] = new[own].changed(
                    {i: changes[i] for i in marks.verdicts() if i in added}, shown, boxes
                )
                tally.imported += 1
            else:
                tally.already_present += 1
        corrections.amend(self.tx, judgements, new, self._revision)

    def other_names(self) -> dict[str, str]:
        """Finds the file's click records that the lens holds under other names, and gives those.

        An import may have stored a nameless one without the images that the library has got since.
        """
        lacking = [one for one in self._click_entries if self._click_record(one[1]) is None]
        names, found = {name for _, name, _, _ in self._click_entries}, dict[str, str]()
        wanted = defaultdict[Clicks, dict[str, list[str]]](dict)  # names, by page and subject
        nameless = defaultdict[int, set[Clicks]](set)  # pages, by their oldest image
        for entry, name, search, page in lacking:
            wanted[page].setdefault(search.subject, []).append(name)
            if not entry.name:
                nameless[min(page.shown)].add(page)
        for record in clicks.newest_first(self.tx, self.lens.id):
            if len(found) == len(lacking):
                break
            own, held = click_name(record, self._origin), record.clicks
            pages = [held] if held in wanted else []
            if record.key == IMPORTED + own and held.shown:
                pages += [page for page in nameless[min(held.shown)] if page.up_to(max(held.shown)) == held]
            if pages and own not in names and (asked := Search.of(self.tx, *record.query)):
                waiting = (wanted[page].get(asked.subject) for page in pages)
                if same := next(filter(None, waiting), None):
                    found[same.pop()] = own
        return found

    def _add_clicks(self, other_names: Mapping[str, str]) -> Tally:
        tally = Tally(skipped=len(self.document.clicks) - len(self._click_entries))
        for entry, its_name, search, page in self._click_entries:
            name, offered = other_names.get(its_name, its_name), Decision(True, entry.at)
            held = standing_clicks(earlier := self._click_record(name), self._decisions[CLICKS + name])
            if held and earlier is None and time_of(offered) <= time_of(held):
                self.overruled += 1
                tally.skipped += 1
            elif held and earlier and not _replaces(page, offered, earlier.clicks, held):
                tally.already_present += 1
            else:
                self._decide(name, offered, earlier)
                record_id = earlier.id if earlier else feedback.new_id(self.tx, self.lens.id)
                key = earlier.key if earlier else IMPORTED + name
                query = earlier.query if earlier else self._stored(search)
                clicks.add(self.tx, record_id, self.lens.id, key, query, page, self._revision)
                self.clicked_searches += bool(page.clicked and not (earlier and earlier.clicks.clicked))
                tally.imported += 1
        for name, at in self.document.withdrawn_clicks.items():
            held = standing_clicks(earlier := self._click_record(name), self._decisions[CLICKS + name])
            if held is None or at > time_of(held):
                self._decide(name, Decision(None, at), earlier)
                self.withdrawn += earlier is not None
                self.teaches |= earlier is not None
        return tally

    def _add_pairs(self) -> Tally:
        """Adds pairs. A present grade holds, unless it came from labels and the file's is a user's."""
        tally, new = Tally(), []
        present = {pair.ends: pair for pair in pairs.of_lens(self.tx, self.lens.id)}
        for entry in self.document.pairs:
            if len(ends := self._found([entry.a, entry.b])) < 2:
                if entry.a in self.ids and entry.b in self.ids:
                    self.problems.append(f"{entry.a} is paired with itself.")
                tally.skipped += 1
                continue
            pair = pairs.Pair(ends[0], ends[1], entry.similarity, entry.source)
            earlier = present.get(pair.ends)
            can_be_set = earlier is None or (earlier.source and not pair.source)
            if can_be_set and self._was_withdrawn(pair):
                self.overruled += 1
                tally.skipped += 1
            elif can_be_set:
                present[pair.ends] = pair
                new.append(pair)
                tally.imported += 1
            elif earlier and earlier.similarity != pair.similarity:
                self.problems += [f"{entry.a} and {entry.b} already have the grade {earlier.similarity:g}."]
                tally.skipped += 1
            else:
                tally.already_present += 1
        pairs.put(self.tx, self.lens.id, new, self._revision)
        return tally

    def _was_withdrawn(self, pair: pairs.Pair) -> bool:
        by_hand = pair.ends[1] in self._decisions.get(f"{PAIRS}{pair.ends[0]}", ())
        return by_hand or bool(pair.source and self._decisions.get(LABELS + pair.source))

    @cached_property
    def _decisions(self) -> defaultdict[str, Decisions]:
        return decisions.of_lens(self.tx, self.lens.id)

    @cached_property
    def _click_entries(self) -> list[tuple[ClickRecord, str, Search, Clicks]]:
        """Gives each click record that speaks of this library's images its name, and what it says of them."""
        found, repeats = [], Counter[str]()
        for entry in self.document.clicks:
            search = self._search(entry)
            if not search or not (shown := [i for i in self._found(entry.shown) if i not in search.inside]):
                continue
            name, page = entry.name, Clicks.of(shown, self._found(entry.clicked), self._found(entry.chosen))
            # Two libraries that were restored from one backup give the same names to different searches.
            if name and (namesake := self._click_record(name)):
                theirs = Search.of(self.tx, *namesake.query)
                name = name if theirs and theirs.subject == search.subject else None
            found.append((entry, name or _name_by_content(entry, repeats), search, page))
        return found

    def _click_record(self, name: str) -> clicks.ClickRecord | None:
        origin, _, number = name.partition("-")
        own = clicks.by_ids(self.tx, [int(number)]).get(int(number)) if origin == self._origin else None
        if own and own.lens_id == self.lens.id:
            return own
        return clicks.by_key(self.tx, self.lens.id, IMPORTED + name)

    def _decide(self, name: str, decision: Decision, earlier: clicks.ClickRecord | None) -> None:
        """Stores the file's word on a click record, which ends the `earlier` one."""
        self._decisions[CLICKS + name][WHOLE] = decision
        decisions.put(self.tx, self.lens.id, CLICKS + name, {WHOLE: decision})
        if earlier:
            clicks.delete(self.tx, [earlier.id])
            self.withdrawn_clicks += [earlier.revision] if earlier.clicks.clicked else []

    def _found(self, references: Iterable[Reference]) -> list[int]:
        return list(dict.fromkeys(self.ids[r] for r in references if r in self.ids))

    def _marks(self, entry: Judgement, search: Search | None) -> Marks:
        marked, inside = [*entry.relevant, *entry.irrelevant], self._found(entry.query)
        if not marked:
            self.problems.append("A judgement has no marks.")
        found = [self._found(references) for references in (entry.relevant, entry.irrelevant)]
        unusable = dict.fromkeys(set(found[0]) & set(found[1]), "is marked both relevant and irrelevant")
        unusable |= dict.fromkeys(inside, "is marked as a result of itself")
        self.problems += [f"{r} {unusable[self.ids[r]]}." for r in marked if self.ids.get(r) in unusable]
        self.skipped_marks += sum(not search or r not in self.ids or self.ids[r] in unusable for r in marked)
        relevant, irrelevant = ([i for i in ids if i not in unusable] for ids in found)
        boxes = {
            self.ids[r]: box.edges for r in marked if r in self.ids and (box := entry.boxes.get(name_of(r)))
        }
        shown = [i for i in self._found(entry.shown) if i not in inside]
        return Marks(relevant, irrelevant).changed({}, shown, boxes)

    def _search(self, entry: Searched) -> Search | None:
        """Gives an entry's query, unless an example is lacking: without that, it would be another query."""
        alone = list(map(self._vectors, entry.vectors))
        if not self.ids.keys() >= set(entry.query) or not all(alone):
            return None
        pictured = zip_longest(entry.pictures, map(self._vectors, entry.picture_vectors))
        outside = [Outside(self.pictures[picture].thumbnail, vectors or {}) for picture, vectors in pictured]
        outside += [Outside(None, vectors) for vectors in alone]
        boxes = [box.edges for box in entry.query_boxes] if isinstance(entry, Judgement) else []
        # Two references may name one image.
        by_image = {self.ids[reference]: box for reference, box in zip(entry.query, boxes, strict=False)}
        words = queries.Words(entry.text, entry.but, entry.without)
        return Search(
            self._found(entry.query), outside, words, [*by_image.values(), *boxes[len(entry.query) :]]
        )

    def _vectors(self, given: Mapping[str, bytes]) -> dict[str, Vectors]:
        """Reads one example's vectors. It gives none if one of them cannot be compared with the library's."""
        rows = {name: np.frombuffer(content, "<f4").tolist() for name, content in given.items()}
        try:
            known = descriptors_named(self.tx, rows)
            checked = checked_vectors(self.tx, rows, (), has_picture=False)
            for name, one in known.items():
                if self.document.fingerprints.get(name, one.fingerprint) != one.fingerprint:
                    raise InvalidRequest(f"This library computes {name} in another way.")
        except (UnknownDescriptor, InvalidRequest) as error:
            self.problems.append(f"The vectors of a query cannot be used. {clean(sentence(error))}")
            return {}
        return {name: checked[one.fingerprint] for name, one in known.items()}

    def _stored(self, search: Search) -> QueryIds:
        """Stores a search's query, unless it is one library image."""
        if len(search.inside) == 1 and not search.rest:
            return search.inside[0], None
        query_id, _ = queries.create(self.tx, search.words)
        boxes = iter(search.boxes)
        for image_id in search.inside:
            queries.add_example(self.tx, query_id, image_id, next(boxes, None))
        for picture, given in search.outside:
            vectors = {one.fingerprint: given[n] for n, one in descriptors_named(self.tx, given).items()}
            example_id = queries.add_example(
                self.tx, query_id, picture or marker_of(vectors), next(boxes, None)
            )
            EXAMPLE_VECTORS.put(self.tx, {example_id: self._computed.get(picture or b"", {}) | vectors})
        return None, query_id


def _replaces(page: Clicks, offered: Decision, earlier: Clicks, held: Decision) -> bool:
    """Whether a file has a later state of a click record, or the same with images that have come since."""
    if offered.at == held.at or offered.at is None:
        return len(page.shown) > len(earlier.shown)
    return page != earlier and offered.at > time_of(held)


def _name_by_content(entry: ClickRecord, repeats: Counter[str]) -> str:
    """Names a click record by what it says, and by how often the file has said that so far."""
    digest = content_hash(entry.model_dump_json(exclude_defaults=True).encode())[:32]
    repeats[digest] += 1
    return f"{digest}-{repeats[digest]}"
