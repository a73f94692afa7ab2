"""DistBoost: boosted mixtures of Gaussians under equivalence constraints.

T. Hertz, A. Bar-Hillel and D. Weinshall, "Boosting Margin Based Distance Functions for Clustering",
ICML 2004. The mixtures are those of N. Shental, A. Bar-Hillel, T. Hertz and D. Weinshall, "Computing
Gaussian Mixture Models with EM using Equivalence Constraints", NIPS 16.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from likewise.learning.constraints.groups import (
    GroupingMethod,
    find_groups,
    implied_pairs,
    opposed_groups,
    transitive_closure,
)
from likewise.learning.constraints.pairs import Pairs, stated_pairs
from likewise.learning.learners.base import Outcome, Progress, Task
from likewise.learning.metric.distboost import BoostedDistance, Mixture, MixturePlaces, normalised
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Between, Doubles, Floats, Parameters, Rows, in_order_of_appearance

LEAST_VARIANCE = 1e-6  # The points are expected to have a variance of about 1 in a column.
MESSAGE_SWEEPS = 2  # in each iteration of EM, which goes on from the messages of the last


class DistBoostParameters(Parameters):
    components: Annotated[int, Between(2, 200)] = 10
    iterations: Annotated[int, Between(1, 1000)] = 6
    covariance: Literal["full", "shared"] = "full"
    # Ours: each covariance also sees this many imagined points per dimension. 0 is maximum likelihood.
    smoothing: Annotated[float, Between(0, 1000)] = 1.0
    rounds: Annotated[int, Between(1, 500)] = 50
    decay: Annotated[float, Between(0, 100)] = 1.0  # λ: a round weighs an unlabelled pair down by exp(−λ α)
    max_points: Annotated[int, Between(4, 50_000)] = 2000
    max_pairs: Annotated[int, Between(1, 100_000)] = 5000  # of each kind
    grouping: GroupingMethod = "robust"


@dataclass(frozen=True, eq=False)
class PairWeights:
    """The weights of all n² pairs: one for each labelled pair, and one that all the others have."""

    labelled: Doubles
    unlabelled: float

    def of_points(self, pairs: Pairs, count: int) -> Doubles:
        """Weigh each point as much as all the pairs that it is in."""
        ends = pairs.ends.ravel()
        unlabelled = np.maximum(count - np.bincount(ends, minlength=count), 1)
        weights: Doubles = np.bincount(ends, self.labelled.repeat(2), count) + self.unlabelled * unlabelled
        weights /= weights.max()
        return np.maximum(weights, 1e-30, out=weights)

    def vote(self, margins: Doubles) -> float:
        """α = ½ ln((1 + r) / (1 − r)), for the mean margin r.

        Ours: r is a mean over the labelled pairs alone, since as a fraction of all n² it would be too small
        to move any weight. One imagined pair of margin 0 keeps α finite.
        """
        return float(np.arctanh(np.average(margins, weights=self.labelled) / (1 + 1 / len(margins))))

    def after(self, margins: Doubles, vote: float, decay: float) -> "PairWeights":
        labelled = self.labelled * np.exp(-vote * margins)
        unlabelled = self.unlabelled * np.exp(-decay * vote)
        largest = max(labelled.max(), unlabelled)
        return PairWeights(np.maximum(labelled / largest, 1e-200), unlabelled / largest)


def learn_distboost(task: Task, parameters: DistBoostParameters) -> Outcome:
    stated = stated_pairs(task.evidence)
    groups = find_groups(task.evidence, parameters.grouping)
    # The ends of random pairs come first, and unjudged images fill the remaining places.
    queue = np.hstack([task.rng.permutation(stated.ends).ravel(), task.rng.permutation(len(groups))])
    rows = np.sort(in_order_of_appearance(queue)[: parameters.max_points])
    pairs = implied_pairs(groups, stated, parameters.max_pairs, parameters.max_pairs, task.rng, among=rows)
    pairs = Pairs(np.searchsorted(rows, pairs.ends), pairs.similarity)
    points = task.base.embed(task.evidence.points[rows])
    boosted = fit_distboost(points, pairs, parameters, task.rng, task.progress)
    if boosted is None:
        return task.unlearned("The feedback holds no pairs that DistBoost can learn from yet.")
    note = f"DistBoost learned from {pairs.summary()}, marked or inferred."
    return task.learned("distboost", note, *boosted.stages, distance=boosted.distance)


def fit_distboost(
    points: Floats,
    pairs: Pairs,
    parameters: DistBoostParameters,
    rng: np.random.Generator,
    progress: Progress = lambda _: None,
) -> Metric | None:
    """Learn from `pairs`, which may all be similar, and from the points that are in none.

    A graded pair constrains no mixture, and has the label 2y − 1 in boosting. None if there are no pairs,
    the points are all equal or all tied together, or no round does better than chance.
    """
    groups = transitive_closure(len(points), pairs)
    if not len(pairs) or not groups.any() or (points == points[0]).all():
        return None
    opposed = opposed_groups(groups, pairs)
    centre = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    standard = np.subtract(points, centre, dtype=np.float64)
    scale = float(np.sqrt(np.square(standard).mean()))
    standard /= scale

    weights = PairWeights(np.ones(len(pairs)), 1.0)
    mixtures, votes = [], []
    for number in range(parameters.rounds):
        progress(number / parameters.rounds)
        mixture = fit_mixture(
            standard, weights.of_points(pairs, len(points)), groups, opposed, parameters, rng
        )
        margins = pair_margins(mixture.posteriors(standard), pairs)
        if (vote := weights.vote(margins)) > 0:  # Otherwise the next round tries another start.
            mixtures.append(mixture)
            votes.append(vote)
            weights = weights.after(margins, vote, parameters.decay)
    if not votes:
        return None
    typical = scale * float(np.sqrt(2 * points.shape[1]))
    unit_votes = (np.array(votes) / sum(votes)).astype(np.float32)
    places = MixturePlaces.of(points, centre, scale, mixtures, unit_votes)
    return Metric((places,), BoostedDistance(unit_votes, typical, places.outlines.shape[2]))


def pair_margins(posteriors: Doubles, pairs: Pairs) -> Doubles:
    """y h, where h is the product of both ends' largest posteriors, negated if their components differ."""
    first, second = posteriors.argmax(axis=1)[pairs.ends.T]
    hypothesis = np.where(first == second, 1, -1) * posteriors.max(axis=1)[pairs.ends].prod(axis=1)
    margins: Doubles = (2 * pairs.similarity - 1) * hypothesis
    return margins


def fit_mixture(
    points: Doubles,
    weights: Doubles,
    groups: Rows,
    opposed: Rows,
    parameters: DistBoostParameters,
    rng: np.random.Generator,
) -> Mixture:
    """EM from one random start. `groups` are the paper's chunklets, and `opposed` (m, 2) pairs of them.

    All weights are positive. Only their ratios matter.
    """
    from scipy.sparse import csr_array

    sizes, masses = np.bincount(groups), np.bincount(groups, weights)
    averaging = csr_array((weights / masses[groups], (groups, np.arange(len(groups)))))
    count = min(parameters.components, len(sizes))
    seeds = rng.choice(len(sizes), count, replace=False, p=masses / masses.sum())
    mixture = Mixture(np.zeros(count), (averaging @ points)[seeds], np.eye(points.shape[1])[None])
    messages = np.zeros((2 * len(opposed), count))
    for _ in range(parameters.iterations):
        # E step: a chunklet draws its component once, so its prior counts once and its densities multiply.
        evidence = mixture.log_priors + sizes[:, None] * (averaging @ mixture.log_densities(points))
        memberships = group_posteriors(evidence, opposed, messages, MESSAGE_SWEEPS)
        mixture = _maximised(points, weights, memberships[groups], masses / sizes @ memberships, parameters)
    return mixture


def group_posteriors(evidence: Doubles, opposed: Rows, messages: Doubles, sweeps: int) -> Doubles:
    """Each group's chances (g, k) from its log `evidence`, given that opposed groups differ.

    The paper infers exactly in this Markov network, at exponential cost. We pass `messages` (2m, k), which
    are updated in place, and tend to the exact answer where the network has no cycle.
    """
    from scipy.sparse import csr_array

    if not len(opposed):
        return normalised(evidence)
    senders, receivers, links = opposed.T.ravel(), opposed[:, ::-1].T.ravel(), np.arange(len(messages))
    inboxes = csr_array((np.ones(len(links)), (receivers, links)), shape=(len(evidence), len(links)))
    others = 1 - np.eye(evidence.shape[1])  # Summing the others is exact where 1 − p would round to 0.
    for _ in range(sweeps):
        replies = np.roll(messages, len(opposed), axis=0)
        chances = normalised((evidence + inboxes @ messages)[senders] - replies)
        messages += (np.log(chances @ others + 1e-300) - messages) / 2  # Half steps keep cycles calm.
    return normalised(evidence + inboxes @ messages)


def _maximised(
    points: Doubles, weights: Doubles, memberships: Doubles, draws: Doubles, parameters: DistBoostParameters
) -> Mixture:
    """M step. The priors leave out the normaliser that the paper derives for negative constraints."""
    from scipy.linalg.lapack import dtrtri

    width = points.shape[1]
    # In units of points: uneven weights are worth fewer of them (Kish's effective sample size).
    parts = memberships * (weights * weights.sum() / np.square(weights).sum())[:, None]
    totals = parts.sum(axis=0) + 1e-12
    means = parts.T @ points / totals[:, None]
    scatters = np.empty((len(means), width, width))
    for component, mean in enumerate(means):
        rows = np.flatnonzero(memberships[:, component] > 1e-9)
        deviations = (points[rows] - mean) * np.sqrt(parts[rows, component, None])
        scatters[component] = deviations.T @ deviations
    imagined = parameters.smoothing * width
    covariances = (scatters.sum(axis=0, keepdims=True) + imagined * np.eye(width)) / (totals.sum() + imagined)
    if parameters.covariance == "full":
        covariances = (scatters + imagined * covariances) / (totals + imagined)[:, None, None]
    roots = np.linalg.cholesky(covariances + LEAST_VARIANCE * np.eye(width))
    whitening = np.array([dtrtri(root.T)[0] for root in roots])
    return Mixture(np.log(draws / draws.sum() + 1e-300), means, whitening)
