"""The distances that section 4.3 compares, each learned from similar pairs alone."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from benchmarks.reproduction.rma_constraints import Constraints
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.distboost import DistBoostParameters, fit_distboost
from likewise.learning.learners.rca import fit_rca
from likewise.learning.learners.rma import RmaParameters, fit_rma
from likewise.learning.learners.xing import XingParameters, fit_xing
from likewise.learning.metric.metric import Metric, Stage
from likewise.learning.types import Doubles, Floats, Rows

UNLINKED_PAIRS = 3000
MIXTURES: tuple[tuple[int, Literal["full", "shared"]], ...] = (10, "full"), (10, "shared"), (20, "shared")

Fit = Callable[[Floats, Constraints, np.random.Generator], Metric]
Candidates = Mapping[str, Fit]


def euclidean(points: Floats, constraints: Constraints, rng: np.random.Generator) -> Metric:
    return Metric(())


def xing(
    parameters: XingParameters, points: Floats, constraints: Constraints, rng: np.random.Generator
) -> Metric:
    """It needs dissimilar pairs. Random pairs that no chain links stand in, so no label is used."""
    ends = rng.integers(len(points), size=(UNLINKED_PAIRS, 2))
    unlinked = Pairs.all_graded(ends[constraints.groups[ends[:, 0]] != constraints.groups[ends[:, 1]]], 0)
    return _metric(fit_xing(points, constraints.closed + unlinked, parameters))


def rca(shrinkage: float, points: Floats, constraints: Constraints, rng: np.random.Generator) -> Metric:
    return _metric(fit_rca(points, constraints.groups, shrinkage))


def distboost(
    parameters: DistBoostParameters, points: Floats, constraints: Constraints, rng: np.random.Generator
) -> Metric:
    return fit_distboost(points, constraints.closed, parameters, rng) or Metric(())


def rma(
    parameters: RmaParameters, points: Floats, constraints: Constraints, rng: np.random.Generator
) -> Metric:
    fit = fit_rma(points, constraints.closed, parameters)
    return _metric(fit.replay if fit else None)


def xing_candidates(form: Literal["diagonal", "full"]) -> Candidates:
    """The optimum has a very low rank, which suits ranking badly, so stopping early is a candidate too."""
    return {
        f"shrinkage {fraction}, steps {steps}": partial(
            xing, XingParameters(form=form, tolerance=1e-6, shrinkage=fraction, max_iterations=steps)
        )
        for fraction in (0, 0.3)
        for steps in (1, 5, 200)
    }


def rma_candidates(max_weight: float | None, learning_rate: float) -> Candidates:
    base = RmaParameters(similar_only=True, max_weight=max_weight, learning_rate=learning_rate)
    return {
        f"σ {sigma}, steps {steps}": partial(rma, replace(base, sigma=sigma, max_iterations=steps))
        for sigma in (0.05, 0.15, 0.3, 0.5, 1)
        for steps in (2, 5, 15)
    }


def methods(boosting_rounds: int) -> dict[str, Candidates]:
    """Each method with the settings that validation may choose from."""
    boosting = partial(DistBoostParameters, rounds=boosting_rounds)
    return {
        "Euclidean": {"": euclidean},
        "Xing diagonal": {"": partial(xing, XingParameters(form="diagonal", tolerance=1e-6, shrinkage=0))},
        "Xing full": {"": partial(xing, XingParameters(form="full", tolerance=1e-6, shrinkage=0))},
        "RCA": {"": partial(rca, 0)},
        "RMA": {"": partial(rma, RmaParameters(similar_only=True))},
        "Xing diagonal, validated": xing_candidates("diagonal"),
        "Xing full, validated": xing_candidates("full"),
        "RCA, validated": {
            f"shrinkage {fraction}": partial(rca, fraction) for fraction in (0, 0.03, 0.1, 0.3, 0.6)
        },
        "DistBoost, validated": {
            f"{count} components, {kind}": partial(distboost, boosting(components=count, covariance=kind))
            for count, kind in MIXTURES
        },
        "RMA, validated": rma_candidates(0.5, 0.1),
        # At the default η the paper's uncapped steps overshoot.
        "RMA plain sum, validated": rma_candidates(None, 0.01),
    }


def distances_from(metric: Metric, points: Floats, queries: Rows) -> Doubles:
    vectors = metric.embed(points)
    return np.array([metric.distances(vectors[query], vectors) for query in queries], np.float64)


def _metric(stage: Stage | None) -> Metric:
    return Metric(() if stage is None else (stage,))
