"""How much each descriptor counts: within one search, relevant images should lie nearer than the others."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from likewise.learning.constraints.groups import find_groups
from likewise.learning.constraints.pairs import CLICK_WEIGHT, Case, cases_of, cases_of_clicks
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.metric.linear import joint_projection
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Between, Doubles, Parameters, Rows

_MORE_COMPONENTS = 40  # than without learning: the steps that follow can tell which of them matter
_MOST_CASES = 1000
_MOST_MARKS = 20  # of each kind in one case
_ACROSS_WEIGHT = 0.12
_GROUP_WEIGHT = 0.3  # of one image in a group
_LEAST_GROUP = 20  # The members of a smaller one are just neighbours under the metric that found them.
_ACROSS_DRAWS = 4000
_LOG_WEIGHT_BOUNDS = (-8.0, 5.0)
_NEAR = 1.2  # a squared distance in one block, where that of two random images is 2
_FEWEST_PAGES = 8
_CLEAR = 2.5  # standard errors
_TELLING = 0.2  # over chance, in how often a right result is nearer than a wrong one
# Corners of a piecewise linear rule: the networks' weight beside the others', by how much they may tell.
_CAP_BY_DOUBT = [0.25, 0.6, 1.0, 1.5], [0.04, 0.45, 0.7, 3.0]


class WeightsParameters(Parameters):
    prior: Annotated[float, Between(0.001, 1000)] = 0.5  # how firmly the default weights hold, in marks


def learn_weights(task: Task, parameters: WeightsParameters) -> Outcome:
    """Replaces the base metric, since the weights come before its joint PCA."""
    gaps, importance = _comparisons(task.evidence, task.rng)
    if len(task.evidence.blocks) < 2 or not gaps.any():
        return task.unlearned("Weighing needs several descriptors, and both right and wrong results.")
    defaults = np.array([block.weight for block in task.evidence.blocks])
    weights = _with_networks_capped(fit_weights(gaps, importance, defaults, parameters.prior), task.evidence)
    blocks = [replace(b, weight=w) for b, w in zip(task.evidence.blocks, weights.tolist(), strict=True)]
    percentages = ", ".join(f"{b.name} {b.weight**2 / (weights @ weights):.0%}" for b in blocks)
    components = max(block.joint_components for block in blocks) + _MORE_COMPONENTS
    metric = Metric((joint_projection(task.evidence.points[task.evidence.in_library], blocks, components),))
    return Outcome(metric, "weights", f"The descriptors now count as follows: {percentages}.")


def fit_weights(gaps: Doubles, importance: Doubles, defaults: Doubles, prior: float) -> Doubles:
    """Logistic regression with positive coefficients, which are the squared weights.

    Each row of `gaps` is, by block, an irrelevant image's squared distance less a relevant one's. The prior
    holds the weights' ratios and not their common scale, which only says how predictable the marks are.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    start = np.log(defaults**2)

    def loss(logs: Doubles) -> tuple[float, Doubles]:
        squares, drift = np.exp(logs), logs - start - (logs - start).mean()
        margins = gaps @ squares
        value = importance @ np.logaddexp(0, -margins) + prior / 2 * drift @ drift
        return float(value), prior * drift - ((importance * expit(-margins)) @ gaps) * squares

    logs = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[_LOG_WEIGHT_BOUNDS] * len(start)).x
    weights: Doubles = np.exp(logs / 2)
    return weights * float(np.linalg.norm(defaults) / np.linalg.norm(weights))


def _with_networks_capped(weights: Doubles, evidence: Evidence) -> Doubles:
    """Turns the networks down if the marks on the pages that they found are about looks, such as colour.

    Such pages show one kind of thing, so all that was marked right lies near under a network, and the
    regression keeps it. Within a page, though, it then tells right from wrong no better than chance.
    """
    is_neural = np.array([block.is_neural for block in evidence.blocks])
    if is_neural.all() or not is_neural.any():
        return weights
    leads: dict[bool, list[Doubles]] = {True: [], False: []}
    for case in cases_of(evidence)[-_MOST_CASES:]:
        right, wrong = _sides(evidence, case)
        if len(right) and len(wrong):
            is_theirs = bool(np.vstack([right, wrong])[:, is_neural].mean() < _NEAR)
            leads[is_theirs].append((wrong[None] > right[:, None]).mean(axis=(0, 1)) - 0.5)
    (lead, error), (elsewhere, its_error) = _mean_and_error(leads[True]), _mean_and_error(leads[False])
    is_about_looks = ((lead > _CLEAR * error) & ~is_neural).any()
    if not is_about_looks or ((elsewhere - its_error > _TELLING) & is_neural).any():
        return weights
    doubt = (lead + 2 * error)[is_neural].max() / lead[~is_neural].max()
    cap = np.interp(doubt, *_CAP_BY_DOUBT) * np.linalg.norm(weights[~is_neural])
    capped = np.where(is_neural, weights * min(1, cap / np.linalg.norm(weights[is_neural])), weights)
    return capped * float(np.linalg.norm(weights) / np.linalg.norm(capped))


def _squares(evidence: Evidence, query: int | Rows, rows: Rows) -> Doubles:
    """Computes the rows' squared distances from the query, with a column for each block."""
    in_block = np.eye(len(evidence.blocks)).repeat([block.size for block in evidence.blocks], axis=0)
    sums: Doubles = (evidence.points[rows] - evidence.points[query]) ** 2 @ in_block
    return sums


def _sides(evidence: Evidence, case: Case) -> list[Doubles]:
    return [_squares(evidence, case.query, rows[:_MOST_MARKS]) for rows in (case.relevant, case.irrelevant)]


def _mean_and_error(rows: list[Doubles]) -> tuple[Doubles, Doubles]:
    """Gives each column's mean and its standard error. Too few rows say nothing."""
    if len(rows) < _FEWEST_PAGES:
        return np.zeros(1), np.ones(1)
    return np.mean(rows, axis=0), np.std(rows, axis=0) / (len(rows) - 1) ** 0.5


def _comparisons(evidence: Evidence, rng: np.random.Generator) -> tuple[Doubles, Doubles]:
    """Lists the gaps between wrong and right results, and how much each counts."""
    blocks = len(evidence.blocks)
    gaps: list[Doubles] = [np.empty((0, blocks))]
    importance = [np.empty(0)]
    for cases, weight in ((cases_of(evidence), 1.0), (cases_of_clicks(evidence, rng), CLICK_WEIGHT)):
        sides = [_sides(evidence, cases[n]) for n in rng.permutation(len(cases))[:_MOST_CASES]]
        for near, far in sides:
            if len(near) and len(far):
                gaps.append((far[None] - near[:, None]).reshape(-1, blocks))
                # The comparisons of one search share their marks, and together say as much as the rarer kind.
                importance.append(np.full(len(gaps[-1]), weight / max(len(near), len(far))))
        # Across searches too, which lets a page that is all right or all wrong have its say. It counts for
        # little, because some kinds of image simply lie closer together than others.
        near, far = (np.vstack([gaps[0], *(both[side] for both in sides)]) for side in (0, 1))
        if count := min(len(near), len(far)):
            gaps.append(rng.choice(far, _ACROSS_DRAWS) - rng.choice(near, _ACROSS_DRAWS))
            importance.append(np.full(_ACROSS_DRAWS, weight * _ACROSS_WEIGHT * count / _ACROSS_DRAWS))
    # Once a lens has learned, its pages go wrong in whatever it relies on, and make the rest look better than
    # it is. Groups were gathered under many metrics, and have less of that bias.
    groups = find_groups(evidence, "robust")
    sizes = np.bincount(groups)
    members = np.flatnonzero(sizes[groups] >= _LEAST_GROUP)
    if len(members):
        members = members[np.argsort(groups[members], kind="stable")]
        own, other = rng.choice(members, (2, _ACROSS_DRAWS))
        mate = members[np.searchsorted(groups[members], groups[own]) + rng.integers(sizes[groups[own]])]
        own, mate, other = (
            rows[(own != mate) & (groups[own] != groups[other])] for rows in (own, mate, other)
        )
        gaps.append(_squares(evidence, own, other) - _squares(evidence, own, mate))
        importance.append(np.full(len(own), _GROUP_WEIGHT * len(members) / _ACROSS_DRAWS))
    return np.vstack(gaps), np.concatenate(importance)
