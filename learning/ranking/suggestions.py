"""Chooses the queries and the results whose marks would teach most.

The nearest results of a random search are mostly near-copies, or images that earlier marks have placed
already. So the query is an image in no group, from a region that few marks have reached. Its results are
members of the nearest groups, which place the query and join groups, and images in no group. While it is
in doubt which mix of aspects the user goes by, some are results on which the likely mixes disagree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from likewise.learning.constraints.groups import robust_groups
from likewise.learning.constraints.pairs import Marks
from likewise.learning.constraints.statements import Statements
from likewise.learning.evidence import Block
from likewise.learning.metric.metric import Metric
from likewise.learning.mix import SLOPE, Mixes, likely_mixes, squares_by_block
from likewise.learning.types import Floats, Rows, in_order_of_appearance

PAGE = 12  # as on the Teach page
_CANDIDATES = 30
_REGION = 40  # the images nearest to a candidate
_SKIPS_HEEDED = 10
_UNGROUPED = -1
_MOST_NOISE_IF_TRUSTED = 0.01  # reached only once many marks could have contradicted each other, and did not
MARKS_FOR_THE_MIX = 1_000
_MOST_DISPUTED = 0.5  # of a page
_FULL_DOUBT = 0.1  # the summed variance of the shares, about that before any marks


@dataclass(frozen=True, eq=False)
class Taught:
    """What the marks say so far. Their ends are ids: any integers, also of queries that have no vector."""

    marks: Marks
    ids: Rows  # ascending
    groups: Rows  # one for each id
    noise: float

    @classmethod
    def by(cls, marks: Marks) -> Self:
        ids, rows = np.unique(marks.ends, return_inverse=True)
        grouping = robust_groups(len(ids), Marks(rows.reshape(-1, 2), marks.weight))
        return cls(marks, ids, grouping.groups, grouping.noise)

    def groups_of(self, ids: Rows) -> Rows:
        """Label each id with its group, or with `_UNGROUPED` if nothing is known to belong with it."""
        labels, known = np.full(ids.shape, _UNGROUPED), np.isin(ids, self.ids)
        groups = self.groups[self.ids.searchsorted(ids[known])]
        labels[known] = np.where(np.bincount(self.groups)[groups] > 1, groups, _UNGROUPED)
        return labels

    def answered(self, query: int) -> Rows:
        """List the ids that were marked against `query`, whichever of the two was the query then."""
        return np.unique(self.marks.ends[(self.marks.ends == query).any(axis=1)])

    def implied(self, query: int) -> Rows:
        """List the ids in the query's group, and in the groups that a mark sets apart from it."""
        own = self.groups[self.ids == query]
        opposed = self.groups[self.ids.searchsorted(self.marks.ends[self.marks.weight < 0])]
        known = np.append(opposed[np.isin(opposed, own).any(axis=1)], own)
        return self.ids[np.isin(self.groups, known)]


@dataclass(frozen=True, eq=False)
class Doubt:
    """The mixes of aspects that the user may go by. Its vectors have a block of unit length for each."""

    sizes: list[int]
    mixes: Mixes

    @classmethod
    def after(cls, marks: Marks, blocks: Sequence[Block], ids: Rows, vectors: Floats) -> Self:
        """Infers the mixes from the marks whose ends are both among the ascending `ids`."""
        usable = np.isin(marks.ends, ids).all(axis=1)
        queries, results = ids.searchsorted(marks.ends[usable]).T
        statements = Statements.of_marks(queries, results, (1 + marks.weight[usable]) / 2)
        sizes, start = [block.size for block in blocks], np.array([block.weight**2 for block in blocks])
        squares = squares_by_block(vectors, sizes, statements)
        return cls(sizes, likely_mixes(statements, squares, start / start.sum()))

    def places(self, count: int) -> int:
        """Says how many of a page's results are to settle the mix: the more, the less sure it is."""
        variance = self.mixes.chances @ np.square(self.mixes.shares - self.mixes.mean).sum(axis=1)
        return int(count * _MOST_DISPUTED * min(variance / _FULL_DOUBT, 1))

    def disputed(self, ids: Rows, vectors: Floats, taught: Taught, query: int, count: int) -> Rows:
        """Picks results that one likely mix holds right and the others wrong, for `places` of a page."""
        if query not in ids:
            return ids[:0]
        is_open = (ids != query) & ~np.isin(ids, taught.answered(query))
        differences = np.square(vectors[is_open] - vectors[ids == query][0])
        squares = np.add.reduceat(differences, np.cumsum([0, *self.sizes[:-1]]), axis=1)
        # The chance that each result is right under each mix. It is a half at a squared distance of 1.
        right = 1 / (1 + np.exp(SLOPE * (squares @ self.mixes.shares.T - 1)))
        lead, chosen = right - (right @ self.mixes.chances)[:, None], list[int]()
        # Places go to the mixes as seats do to parties, by how much each has to gain or lose.
        stakes = np.sqrt(self.mixes.chances) * lead.max(axis=0, initial=0)
        seats = np.zeros(len(stakes))
        for _ in range(min(self.places(count), len(lead))):
            seats[mix := (stakes / (2 * seats + 1)).argmax()] += 1
            chosen.append(int(lead[:, mix].argmax()))
            lead[chosen[-1]] = -np.inf
        found: Rows = ids[is_open][chosen]
        return found


def suggest_queries(
    metric: Metric, ids: Rows, vectors: Floats, taught: Taught, skipped: Sequence[int] = ()
) -> Iterator[int]:
    """Yield the `ids` that are not `skipped`, best first, each as if those before it had been judged."""

    def region(row: int) -> Rows:
        return np.argsort(metric.distances(vectors[row], vectors), kind="stable")[:_REGION]

    ungrouped = taught.groups_of(ids) == _UNGROUPED
    untaught = ungrouped.copy()
    # A skipped image must not merely make way for its nearest neighbour.
    unwanted = np.setdiff1d(np.array(skipped[-_SKIPS_HEEDED:], np.int64), taught.ids)
    for row in np.flatnonzero(np.isin(ids, unwanted)).tolist():
        untaught[region(row)] = False
    shuffled = np.random.default_rng(len(taught.marks.weight)).permutation(len(ids))
    shuffled = shuffled[~np.isin(ids[shuffled], skipped)]
    for rows in (shuffled[ungrouped[shuffled]], shuffled[~ungrouped[shuffled]]):
        waiting, candidates = iter(rows.tolist()), dict[int, Rows]()
        for _ in rows:
            candidates |= {row: region(row) for row in islice(waiting, _CANDIDATES - len(candidates))}
            best = max(candidates, key=lambda row: int(untaught[candidates[row]].sum()))
            untaught[candidates.pop(best)] = False
            yield int(ids[best])


def suggest_results(
    metric: Metric,
    ids: Rows,
    vectors: Floats,
    taught: Taught,
    query: int,
    count: int = PAGE,
    disputed: Rows | None = None,
) -> Rows:
    """Pick `count` of the `ids` to mark against `query`, which is one of them. They come nearest first.

    Those that are `disputed` among the likely mixes are picked before any other.
    """
    ranked = ids[np.argsort(metric.distances(vectors[ids == query][0], vectors), kind="stable")]
    ranked = ranked[(ranked != query) & ~np.isin(ranked, taught.answered(query))]
    groups, is_open = taught.groups_of(ranked), ~np.isin(ranked, taught.implied(query))
    ungrouped = np.flatnonzero(is_open & (groups == _UNGROUPED))
    grouped = np.flatnonzero(is_open & (groups != _UNGROUPED))
    members = np.sort(grouped[np.unique(groups[grouped], return_index=True)[1]])
    first = np.flatnonzero(np.isin(ranked, [] if disputed is None else disputed))
    asked = members[: (count - len(first)) // 3]
    if taught.noise > _MOST_NOISE_IF_TRUSTED:
        # One wrong mark on a lone member would fuse two groups unnoticed. Of three, it is outvoted.
        triples = [grouped[groups[grouped] == group][:3] for group in groups[members[:count]]]
        asked = np.concatenate([members[:0], *triples])[: (count - len(first)) // 2]
    # Places 0, 1, 3, 5, 8, 11, …: the nearest are likely right, and the farther ones say more.
    steps = np.arange(count)
    steps += steps**2 // 4
    spread = ungrouped[steps[steps < len(ungrouped)]]
    # Where little is left open, asking what the marks imply can still uncover a wrong one.
    by_worth = np.concatenate([first, asked, spread, members, ungrouped, np.arange(len(ranked))])
    chosen: Rows = ranked[np.sort(in_order_of_appearance(by_worth)[:count])]
    return chosen
