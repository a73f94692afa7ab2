"""Cells for vectors whose blocks of columns each search weighs anew.

Cells that are tight in all blocks together are loose in any one, so the rows are also sorted by each block
alone. Trial searches tell how many rows each sorting must measure under each of a grid of mixes.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np

from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import columns_of, half_squares_of
from likewise.storage.index.ivf import LEAST_BUDGET, Cells, find_centres, nearest_centres

_STEPS = 4  # of the grid, from a share of 0 to one of 1
_TRIAL_QUERIES, _QUERIES_AT_ONCE = 192, 8
# The 5 nearest of every 8th row are a sample of the 40 nearest of all.
_STRIDE, _TRIAL_NEIGHBOURS = 8, 5
_TRIAL_RECALL = 0.99
_MARGIN = 1.5  # The neighbours of a picture from outside are spread wider than those of a trial query.
_SCATTERED_COST = 1.5  # of a row that must be gathered, beside one that lies with the rest of its cell


def sortings_for(
    cells: Cells, vectors: Vectors, blocks: Sequence[int], progress: Callable[[float], None]
) -> list[Cells]:
    """Adds a sorting for each block to the `cells` that the vectors lie in, and calibrates them all."""

    def report(done: int, fraction: float) -> None:
        progress((done + fraction) / len(blocks))

    sortings = [cells]
    sortings += (_sorted_by(vectors, part, partial(report, n)) for n, part in enumerate(columns_of(blocks)))
    needs = _rows_needed(sortings, vectors, blocks)
    budgets = (_MARGIN * np.quantile(needs, _TRIAL_RECALL, axis=2)).clip(LEAST_BUDGET).astype(np.float32)
    return [
        replace(one, budget=int(own.max()), blocks=tuple(blocks), budgets=own)
        for one, own in zip(sortings, budgets, strict=True)
    ]


def cheapest(sortings: Sequence[Cells], shares: Vectors) -> tuple[Cells, int]:
    """Picks the sorting for a mix, and gives its budget, interpolated between the trial mixes around."""
    nearness = (1 / _STEPS - abs(_trial_mixes(len(shares)) - shares).max(axis=1)).clip(0)
    budgets = np.exp(np.log([one.budgets for one in sortings]) @ nearness / nearness.sum())
    best = int(np.argmin(budgets * [1 if one.members is None else _SCATTERED_COST for one in sortings]))
    return sortings[best], int(budgets[best])


def with_changes(cells: Cells, block: int, alive: Ids, recent: Vectors, order: Ids) -> Cells:
    """Updates a block's sorting for new rows: the `alive` ones and then the `recent`, in this `order`."""
    part = columns_of(cells.blocks)[block]
    added = nearest_centres(recent[:, part], cells.centres[:, part], np.ones(cells.blocks[block], np.float32))
    owners = np.concatenate([cells.owners()[alive], added])[order]
    return replace(cells.holding(owners), members=np.argsort(owners, kind="stable"))


def _sorted_by(vectors: Vectors, part: slice, progress: Callable[[float], None]) -> Cells:
    """Sorts by some columns. The centres are whole means, so that any mix can rank them."""
    axes = np.ones(part.stop - part.start, np.float32)
    centres = find_centres(vectors[:, part], axes, lambda _: progress(0))
    owners = nearest_centres(vectors[:, part], centres, axes, progress)
    members, sizes = np.argsort(owners, kind="stable"), np.bincount(owners)
    starts = np.concatenate([[0], sizes[sizes > 0].cumsum()])
    means = np.stack([vectors[rows].mean(axis=0) for rows in np.split(members, starts[1:-1])])
    return Cells(means, starts, 0, len(vectors), members=members)


@cache
def _trial_mixes(blocks: int) -> Vectors:
    steps = [one for one in product(range(_STEPS + 1), repeat=blocks) if sum(one) == _STEPS]
    return np.divide(steps, _STEPS).astype(np.float32)


def _rows_needed(sortings: Sequence[Cells], vectors: Vectors, blocks: Sequence[int]) -> Vectors:
    """For each sorting, trial mix and true neighbour, how many rows lie in nearer cells than its own."""
    rows = np.random.default_rng(0).permutation(len(vectors))
    queries, sample = vectors[rows[-_TRIAL_QUERIES:]], np.sort(rows[::_STRIDE])
    targets = [vectors[sample], *(one.centres for one in sortings)]
    halves = [half_squares_of(one, blocks).T for one in targets]
    owners = [one.owners()[sample] for one in sortings]
    sizes = [np.diff(one.starts).astype(np.float32) for one in sortings]
    mixes, count = _trial_mixes(len(blocks)), min(_TRIAL_NEIGHBOURS, len(sample))
    needs = np.empty((len(sortings), len(mixes), len(queries), count), np.float32)
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        some = slice(start, start + _QUERIES_AT_ONCE)
        by_block = [
            np.stack([queries[some, part] @ one[:, part].T for part in columns_of(blocks)]) - half[:, None]
            for one, half in zip(targets, halves, strict=True)
        ]
        for m, mix in enumerate(mixes):
            of_sample, *of_centres = (np.tensordot(-mix, one, 1) for one in by_block)
            nearest = np.argpartition(of_sample, count - 1)[:, :count]
            for n, scores in enumerate(of_centres):
                own = np.take_along_axis(scores, owners[n][nearest], axis=1)
                needs[n, m, some] = (scores[:, None] < own[..., None]) @ sizes[n] + 1
    return needs.reshape(len(sortings), len(mixes), -1)
