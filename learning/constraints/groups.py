"""Finds groups of points that belong together, and the pairs that follow from them.

Groups are given as one label for each point, counted from 0; a point with no similar partner is alone in
its group. Nothing but `find_groups` depends on how they were found.
"""

import heapq
from dataclasses import dataclass
from typing import Literal

import numpy as np

from likewise.learning.constraints.pairs import Marks, Pairs, pair_keys, signed_marks, stated_pairs
from likewise.learning.evidence import Evidence
from likewise.learning.types import Floats, Rows

# Marks that are all guesses contradict each other at most about 3.5 times as often as those of a user
# who errs once in ten, whatever the library. So the fraction of wrong marks is about noise / 3.5.
NOISE_PER_ERROR = 3.5
# Few searches share few images, so their marks can hardly contradict each other. Until they could, the
# estimate leans on this much imagined evidence of a fairly careful user.
_PRIOR_NOISE, _PRIOR_CONTRADICTIONS = 0.1, 3.0
_CAREFUL, _CARELESS = 0.05, 0.2
GroupingMethod = Literal["robust", "closure"]


@dataclass(frozen=True, eq=False)
class Grouping:
    """A label for each point, and the noise in the marks.

    `noise` is 0 for consistent marks, and about 1 for random ones.
    """

    groups: Rows
    noise: float
    contradictions: int


def find_groups(evidence: Evidence, method: GroupingMethod) -> Rows:
    """Label each point with its group.

    The paper's closure lets one wrong mark fuse two classes; it is there for the papers' experiments.
    """
    if method == "closure":
        return transitive_closure(len(evidence.points), stated_pairs(evidence))
    return robust_groups(len(evidence.points), signed_marks(evidence)).groups


def robust_groups(count: int, marks: Marks) -> Grouping:
    """Group `count` points by marks that may be wrong.

    The noisier the marks, the more of them it takes to join two groups: one wrong join costs a class.
    """
    groups = correlation_clusters(count, marks)
    contradictions = _contradictions(groups, marks)
    guesses = Marks(marks.ends, np.random.default_rng(0).choice([-1.0, 1.0], len(marks.weight)))
    by_chance = _contradictions(correlation_clusters(count, guesses), guesses)
    noise = min(
        1.0, (contradictions + _PRIOR_NOISE * _PRIOR_CONTRADICTIONS) / (by_chance + _PRIOR_CONTRADICTIONS)
    )
    if contradictions and noise > _CAREFUL:
        groups = correlation_clusters(count, marks, margin=2.5 if noise > _CARELESS else 1.5)
    return Grouping(groups, noise, contradictions)


def correlation_clusters(count: int, marks: Marks, margin: float = 0.0) -> Rows:
    """Join groups, strongest case first, while the marks for it outweigh those against.

    Two groups of several points each need a surplus of `margin`; a single point joins on any surplus.
    """
    between: list[dict[int, float]] = [{} for _ in range(count)]
    for (a, b), weight in zip(marks.ends.tolist(), marks.weight.tolist(), strict=True):
        between[a][b] = between[b][a] = between[a].get(b, 0.0) + weight
    cases = [(-net, a, b) for a, nets in enumerate(between) for b, net in nets.items() if a < b and net > 0]
    heapq.heapify(cases)
    parent, size = np.arange(count), [1] * count
    while cases:
        negated, kept, gone = heapq.heappop(cases)
        outdated = between[kept].get(gone) != -negated
        if outdated or (-negated < margin and min(size[kept], size[gone]) > 1):
            continue
        if len(between[kept]) < len(between[gone]):
            kept, gone = gone, kept
        parent[gone], size[kept] = kept, size[kept] + size[gone]
        del between[kept][gone], between[gone][kept]
        for other, net in between[gone].items():
            del between[other][gone]
            joined = between[kept][other] = between[other][kept] = between[kept].get(other, 0.0) + net
            if joined > 0:
                heapq.heappush(cases, (-joined, kept, other))
        between[gone] = {}
    while (parent[parent] != parent).any():
        parent = parent[parent]
    return np.asarray(np.unique(parent, return_inverse=True)[1], np.int64)


def transitive_closure(count: int, stated: Pairs) -> Rows:
    """Group `count` points by the chains of plainly similar pairs between them."""
    from scipy.sparse import csgraph, csr_array  # slow to import, and most commands fit nothing

    ends = stated.ends[stated.similarity == 1]
    graph = csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)


def opposed_groups(groups: Rows, stated: Pairs) -> Rows:
    """The pairs (g, 2) of groups with a dissimilar pair between them. One inside a group is overruled."""
    sides: Rows = np.sort(groups[stated.ends[stated.similarity == 0]], axis=1)
    sides = sides[sides[:, 0] != sides[:, 1]]
    distinct: Rows = sides[np.unique(pair_keys(sides), return_index=True)[1]]
    return distinct


def implied_pairs(
    groups: Rows,
    stated: Pairs,
    max_similar: int,
    max_dissimilar: int,
    rng: np.random.Generator,
    among: Rows | None = None,
) -> Pairs:
    """Pairs within groups as similar, pairs across opposed groups as dissimilar, and the graded ones.

    A kind that exceeds its limit is sampled without being listed. Graded pairs keep their grade, imply
    nothing, and are limited to `max_similar` too. The paper infers from one end of a dissimilar pair;
    we infer from both at once, which is where repeating its rule leads. With `among`, only pairs of
    those rows are returned, though all the feedback still counts in inferring them.
    """
    rows = np.arange(len(groups)) if among is None else among
    members = rows[np.argsort(groups[rows], kind="stable")]
    sizes = np.bincount(groups[rows], minlength=len(groups))
    starts = np.cumsum(sizes) - sizes

    group, number = _draw(sizes * (sizes - 1) // 2, sizes, max_similar, rng)
    # Pair number t of a group joins member t mod size to the one 1 + t div size places on, around a ring.
    gap, place = np.divmod(number, sizes[group])
    places = np.column_stack([place, (place + gap + 1) % sizes[group]])
    similar = members[starts[group, None] + places]

    opposed = opposed_groups(groups, stated)
    which, number = _draw(sizes[opposed].prod(axis=1), sizes[opposed].min(axis=1), max_dissimilar, rng)
    places = np.column_stack(np.divmod(number, sizes[opposed[which, 1]]))
    dissimilar = members[starts[opposed[which]] + places]

    implied = Pairs.all_graded(similar, 1) + Pairs.all_graded(dissimilar, 0)
    graded = stated.graded[np.flatnonzero(np.isin(stated.graded.ends, rows).all(axis=1))]
    has_grade = np.isin(pair_keys(implied.ends), pair_keys(graded.ends))
    return implied[~has_grade] + graded.sample(max_similar, rng)


def group_means(points: Floats, groups: Rows) -> Floats:
    """For each point, the mean of its group."""
    _, labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(points[np.argsort(labels, kind="stable")], np.cumsum(sizes) - sizes)
    return np.asarray(sums / sizes[:, None], points.dtype)[labels]


def within_group_deviations(points: Floats, groups: Rows) -> Floats:
    """Each point less the mean of its group, for the points that are not alone in theirs."""
    return (points - group_means(points, groups))[np.bincount(groups)[groups] > 1]


def _contradictions(groups: Rows, marks: Marks) -> int:
    together = groups[marks.ends[:, 0]] == groups[marks.ends[:, 1]]
    return int((together != (marks.weight > 0)).sum())


def _draw(counts: Rows, weights: Rows, limit: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Up to `limit` distinct (cell, number below the cell's count), spread in proportion to `weights`.

    Drawing uniformly would let the largest group, whose pairs grow as its square, crowd out the rest.
    """
    quotas = counts.copy() if counts.sum() <= limit else np.zeros_like(counts)
    while (missing := min(limit, counts.sum()) - quotas.sum()) > 0:
        open_weights = weights * (quotas < counts)
        quotas = np.minimum(counts, quotas + rng.multinomial(missing, open_weights / open_weights.sum()))
    cells = np.flatnonzero(quotas)
    numbers = [rng.choice(counts[cell], quotas[cell], replace=False) for cell in cells]
    return np.repeat(cells, quotas[cells]), np.concatenate([np.empty(0, np.int64), *numbers])
