"""Picks the images whose marks would teach a collection most."""

import numpy as np

from likewise.learning.collections.classifier import MARK_NOISE, Classifier
from likewise.learning.types import Doubles, Floats, Rows

BOUNDARY = 0.4
FEWEST_FOR_A_BOUNDARY = 10  # With fewer marks it is a guess, and the best scores are asked about.
CANDIDATES_A_QUESTION = 5
LAST_WEIGHT = 0.3  # of the last candidate, before there is a boundary; the first has 1
SLOPE = 12  # of the log odds of belonging, over the score


def certainty(classifier: Classifier, vectors: Floats) -> Floats:
    """Measures how far embedded vectors (n, d) score from the boundary. The nearest are the candidates."""
    aim = BOUNDARY if _has_boundary(classifier) else 1
    distances: Floats = np.abs(classifier.scores(vectors) - np.float32(aim))
    return distances


def most_informative(classifier: Classifier, candidates: Floats, count: int) -> Rows:
    """Picks `count` rows of `candidates`, which are ordered by rising `certainty`.

    Each is the one whose mark would remove most variance from the candidates' scores, given the marks of
    those before it. So a page has an image from each doubtful group, and not ten shots of one scene.
    """
    covariance, weights = classifier.covariance(candidates), _weights(classifier, candidates)
    chosen: list[int] = []
    for _ in range(min(count, len(candidates))):
        variances = covariance.diagonal() + MARK_NOISE
        gains = covariance**2 @ weights / variances * np.sqrt(weights)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best]) / variances[best]
    return np.array(chosen, np.int64)


def _has_boundary(classifier: Classifier) -> bool:
    return len(classifier.held_out) >= FEWEST_FOR_A_BOUNDARY


def _weights(classifier: Classifier, candidates: Floats) -> Doubles:
    """Rates how much each candidate's score matters: by the variance of whether it belongs."""
    if not _has_boundary(classifier):
        return np.linspace(1, LAST_WEIGHT, len(candidates))
    weights: Doubles = np.cosh(SLOPE / 2 * certainty(classifier, candidates), dtype=np.float64) ** -2
    return weights
