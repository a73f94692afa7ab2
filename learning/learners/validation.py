"""Measures statements by metrics that were fitted without them: as new searches, and as untaught topics."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from likewise.learning.constraints.groups import group_means
from likewise.learning.constraints.statements import Reading, Statements
from likewise.learning.evidence import Clicks, Evidence, Judgement
from likewise.learning.metric.metric import Metric
from likewise.learning.mix import fit_shares, squares_by_block
from likewise.learning.types import Doubles, Floats, Rows, squared_distances

FOLDS = 3
_TOPICS = 12
_MOST_COMPARED = 200  # of each kind in one search

Measure = Callable[[Evidence, Statements], Doubles]
"""Fits to some feedback, and gives a row of squared distances for each of some other statements."""


def by_search(reading: Reading) -> Rows:
    """Deals the queries into folds. Gives each point's fold, or −1."""
    folds, queries = np.full(len(reading.evidence.points), -1), np.unique(reading.statements.query)
    folds[np.random.default_rng(0).permutation(queries)] = np.arange(len(queries)) % FOLDS
    return folds


def by_topic(reading: Reading, points: Floats) -> Rows | None:
    """Deals all points into folds by the nearest of some queries, and keeps groups whole. None for too few.

    A group alone would not do as a topic: with few marks it is a fragment of one.
    """
    queries, points = np.unique(reading.statements.query), group_means(points, reading.grouping.groups)
    centres = np.random.default_rng(0).permutation(np.unique(points[queries], axis=0))[:_TOPICS]
    folds: Rows = squared_distances(points, centres).argmin(axis=1) % FOLDS
    return folds if len(queries) >= _TOPICS and len(centres) > 1 else None


def held_out(reading: Reading, folds: Rows, measure: Measure) -> Doubles:
    """Measures each statement by a fit that had no feedback on any point of its query's fold."""
    fold_of, parts = folds[reading.statements.query], []
    for fold in np.unique(fold_of):
        training = _without(reading.evidence, set(np.flatnonzero(folds == fold).tolist()))
        parts.append(measure(training, reading.statements[fold_of == fold]))
    return np.concatenate(parts)[np.argsort(np.argsort(fold_of, kind="stable"))]


def squares_under(metric: Metric, evidence: Evidence, statements: Statements) -> Doubles:
    """Measures the statements' squared distances, in the unit in which that of random images is 2."""
    vectors = metric.embed(evidence.points)
    spread = max(float(vectors[evidence.in_library].var(axis=0).sum()), 1e-12)
    return squares_by_block(vectors, [vectors.shape[1]], statements)[:, 0] / spread


def log_evidence(statements: Statements, squares: Doubles) -> float:
    """Tells how well squared distances explain the statements."""
    return fit_shares(statements, squares[:, None], np.ones(1), 0).log_evidence


def quality(statements: Statements, squares: Doubles) -> float | None:
    """Tells how often a yes lies nearer than a no of the same search. None if no search has both.

    A click counts the more, the less its place is looked at, or the order that was shown would look right.
    """
    statements, squares = statements[statements.is_a_test], squares[statements.is_a_test]
    order, scores = np.argsort(statements.search, kind="stable"), []
    for rows in np.split(order, np.cumsum(np.bincount(statements.search))[:-1]):
        yes, no = (
            rows[is_said][:_MOST_COMPARED]
            for is_said in (statements.said[rows] > 0.5, statements.said[rows] < 0.5)
        )
        if len(yes) and len(no):
            ahead = (1 + np.sign(squares[no] - squares[yes, None]).mean(axis=1)) / 2
            weights = 1 / statements.if_right[yes]
            scores.append((ahead @ weights, weights.sum()))
    return float(np.divide(*np.sum(scores, axis=0))) if scores else None


def _without(evidence: Evidence, left_out: Collection[int]) -> Evidence:
    """Removes the feedback that speaks of these rows."""

    def kept(rows: Sequence[int]) -> tuple[int, ...]:
        return tuple(row for row in rows if row not in left_out)

    judgements = tuple(
        # With one kind of its marks gone, a search could pass for one that marked all of the other kind.
        Judgement(
            j.query,
            kept(j.relevant),
            kept(j.irrelevant),
            () if j.relevant and j.irrelevant else kept(j.shown),
        )
        for j in evidence.judgements
        if j.query not in left_out
    )
    clicks = tuple(
        Clicks(c.query, kept(c.shown), kept(c.clicked), kept(c.chosen))
        for c in evidence.clicks
        if c.query not in left_out
    )
    pairs = tuple(pair for pair in evidence.pairs if pair.a not in left_out and pair.b not in left_out)
    return replace(evidence, judgements=judgements, pairs=pairs, clicks=clicks)
