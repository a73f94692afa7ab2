"""Chooses the queries and the results whose marks would teach most.

The nearest results of a random search are mostly near-copies, or images that earlier marks have placed
already. So the query is an image in no group, from a region that few marks have reached. Its results are
members of the nearest groups, which place the query and join groups, and images in no group.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from likewise.learning.constraints.groups import robust_groups
from likewise.learning.constraints.pairs import Marks
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Floats, Rows, in_order_of_appearance

PAGE = 12  # as on the Teach page
_CANDIDATES = 30
_REGION = 40  # the images nearest to a candidate
_SKIPS_HEEDED = 10
_UNGROUPED = -1
_MOST_NOISE_IF_TRUSTED = 0.01  # reached only once many marks could have contradicted each other, and did not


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
    metric: Metric, ids: Rows, vectors: Floats, taught: Taught, query: int, count: int = PAGE
) -> Rows:
    """Pick `count` of the `ids` to mark against `query`, which is one of them. They come nearest first."""
    ranked = ids[np.argsort(metric.distances(vectors[ids == query][0], vectors), kind="stable")]
    ranked = ranked[(ranked != query) & ~np.isin(ranked, taught.answered(query))]
    groups, is_open = taught.groups_of(ranked), ~np.isin(ranked, taught.implied(query))
    ungrouped = np.flatnonzero(is_open & (groups == _UNGROUPED))
    grouped = np.flatnonzero(is_open & (groups != _UNGROUPED))
    members = np.sort(grouped[np.unique(groups[grouped], return_index=True)[1]])
    asked = members[: count // 3]
    if taught.noise > _MOST_NOISE_IF_TRUSTED:
        # One wrong mark on a lone member would fuse two groups unnoticed. Of three, it is outvoted.
        triples = [grouped[groups[grouped] == group][:3] for group in groups[members[:count]]]
        asked = np.concatenate([members[:0], *triples])[: count // 2]
    # Places 0, 1, 3, 5, 8, 11, …: the nearest are likely right, and the farther ones say more.
    steps = np.arange(count)
    steps += steps**2 // 4
    spread = ungrouped[steps[steps < len(ungrouped)]]
    # Where little is left open, asking what the marks imply can still uncover a wrong one.
    by_worth = np.concatenate([asked, spread, members, ungrouped, np.arange(len(ranked))])
    chosen: Rows = ranked[np.sort(in_order_of_appearance(by_worth)[:count])]
    return chosen
