"""Scores how well images fit a collection, and picks those whose marks would teach it most.

Gaussian-process regression on unit vectors: 1 at the right marks, 0 at the wrong ones and, with less
certainty, at random images. Unlike a support vector machine, it gives each mark's leave-one-out score and
the use of a further mark in closed form.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.learning.types import Doubles, Floats, LearningError, Rows, in_batches, unit_rows

BACKGROUND_SIZE = 400
GAMMA = 0.6  # of the kernel exp(−γ · squared distance)
WHITENING = 0.2  # Each axis is divided by this power of its deviation.
PULL = 0.4
SHARPNESS = 15  # A landmark pulls with the weight exp(sharpness · cosine).
MARK_NOISE = 0.07
BACKGROUND_NOISE = 1.5  # a random image is only probably wrong
# Random images that the marks alone score above this may well be members, and are left out, up to a share
# that grows as wrong marks hold those scores down. It must grow slowly: leaving more out raises all scores,
# and that may not outweigh the mark.
SUSPECT_SCORE = 0.35
SUSPECT_SHARES, AT_WRONG_MARKS = (0.1, 0.3), (2, 15)
BOUNDARY = 0.4
FEWEST_FOR_A_BOUNDARY = 10  # With fewer marks it is a guess, and the best scores are asked about.
CANDIDATES_A_QUESTION = 5
LAST_WEIGHT = 0.3  # of the last candidate, before there is a boundary; the first has 1
SLOPE = 12  # of the log odds of belonging, over the score
_MOST_AXES = 128
_SAME = 0.9999
_CHUNK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Space:
    """Unit vectors, each pulled towards the random images nearest to it, which tightens the clusters."""

    centre: Floats
    scale: Floats
    landmarks: Floats
    axes: Floats | None

    @classmethod
    def of(cls, sample: Floats, axes: Floats | None) -> Self:
        sample = _along(sample, axes)
        centre, deviations = sample.mean(axis=0), sample.std(axis=0)
        # Few images leave most axes without any spread, and those must not come to lead.
        scale = np.maximum(deviations, 0.05 * float(deviations.max()) or 1.0) ** -WHITENING
        return cls(centre, scale, unit_rows((sample - centre) * scale), axes)

    def points(self, vectors: Floats) -> Floats:
        points = unit_rows((_along(vectors, self.axes) - self.centre) * self.scale)
        cosines = points @ self.landmarks.T
        cosines[cosines > _SAME] = -1  # A landmark is pulled by the others, like any image.
        cosines *= SHARPNESS
        weights = np.exp(cosines, out=cosines)
        return unit_rows(points + weights @ self.landmarks * (PULL / weights.sum(axis=1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class Classifier:
    space: Space
    support: Floats  # the points of the right marks, of the wrong ones, and of random images
    cholesky: Doubles  # the lower factor of their covariance
    weights: Floats
    held_out: Doubles  # the score of each mark, had it not been made
    right_count: int

    @classmethod
    def fit(cls, right: Floats, wrong: Floats, background: Floats, axes: Floats | None = None) -> Self:
        """Fits to embedded rows. `background` is a random sample of the library, and may hold marked ones.

        Rows whose columns are not principal axes come with those `axes`, along which they are whitened.
        """
        from scipy.linalg import cho_solve, solve_triangular  # slow to import, and most commands fit nothing

        if not len(right):
            raise LearningError("A collection needs at least one right mark.")
        given = np.vstack([right, wrong])
        space = Space.of(background if len(background) else given, axes)
        known = {row.tobytes() for row in given}
        unmarked = background[[row.tobytes() not in known for row in background]]
        marked, others = space.points(given), space.points(unmarked)
        verdicts = (np.arange(len(marked)) < len(right)).astype(np.float64)
        others = _unsuspected(others, marked, verdicts)
        support = np.vstack([marked, others])
        noise = np.repeat([MARK_NOISE, BACKGROUND_NOISE], [len(marked), len(others)])
        cholesky = np.linalg.cholesky(_kernel(support, support) + np.diag(noise)).astype(np.float64)
        weights = cho_solve((cholesky, True), np.pad(verdicts, (0, len(others))))
        # A mark's residual, had it been left out, is its weight over its entry of the inverse's diagonal.
        roots = solve_triangular(cholesky, np.eye(len(support), len(marked)), lower=True)
        held_out = verdicts - weights[: len(marked)] / (roots**2).sum(axis=0)
        return cls(space, support, cholesky, weights.astype(np.float32), held_out, len(right))

    def covariance(self, vectors: Floats) -> Doubles:
        """Gives the covariance (n, n) of the scores of embedded vectors: what the marks leave open."""
        from scipy.linalg import solve_triangular

        points = self.space.points(vectors)
        explained = solve_triangular(self.cholesky, _kernel(self.support, points), lower=True)
        left: Doubles = _kernel(points, points) - explained.T @ explained
        return left

    def scores(self, vectors: Floats) -> Floats:
        """Scores (n,) embedded vectors (n, d): about 1 for a sure member, and 0 for an unrelated image."""
        return in_batches(
            lambda rows: _kernel(self.space.points(rows), self.support) @ self.weights, vectors, _CHUNK_ROWS
        )


def certainty(classifier: Classifier, vectors: Floats) -> Floats:
    """Measures how far embedded vectors (n, d) score from the boundary. The nearest are the candidates."""
    aim = BOUNDARY if len(classifier.held_out) >= FEWEST_FOR_A_BOUNDARY else 1
    distances: Floats = np.abs(classifier.scores(vectors) - np.float32(aim))
    return distances


def most_informative(classifier: Classifier, candidates: Floats, count: int) -> Rows:
    """Picks `count` rows of `candidates`, which are ordered by rising `certainty`.

    Each is the one whose mark would remove most variance from the candidates' scores, given the marks of
    those before it. So a page has an image from each doubtful group, and not ten shots of one scene.
    """
    covariance, weights = classifier.covariance(candidates), np.linspace(1, LAST_WEIGHT, len(candidates))
    if len(classifier.held_out) >= FEWEST_FOR_A_BOUNDARY:
        # A candidate's score matters by the variance of whether it belongs.
        weights = np.cosh(SLOPE / 2 * certainty(classifier, candidates), dtype=np.float64) ** -2
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        variances = covariance.diagonal() + MARK_NOISE
        gains = covariance**2 @ weights / variances * np.sqrt(weights)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
    return np.array(chosen, np.int64)


def _along(vectors: Floats, axes: Floats | None) -> Floats:
    return vectors if axes is None else vectors @ axes[:, :_MOST_AXES]


def _kernel(points: Floats, others: Floats) -> Floats:
    """Gives the covariances (n, m) of unit vectors."""
    values: Floats = points @ others.T
    values -= 1
    values *= 2 * GAMMA
    return np.exp(values, out=values)


def _unsuspected(others: Floats, marked: Floats, verdicts: Doubles) -> Floats:
    if not len(others):
        return others
    weights = np.linalg.solve(_kernel(marked, marked) + MARK_NOISE * np.eye(len(marked)), verdicts)
    scores = _kernel(others, marked) @ weights
    share = np.interp((verdicts == 0).sum(), AT_WRONG_MARKS, SUSPECT_SHARES)
    return others[scores <= max(SUSPECT_SCORE, np.quantile(scores, 1 - share))]
