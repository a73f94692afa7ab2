"""Turns scores into chances of belonging, and those into a collection's precision and recall.

Marks are asked for at the boundary, so their share of mistakes says nothing about the whole. But they were
chosen by what the images look like, and not by the answer, so they do tell how often an image of a given
score belongs. That curve is Φ((score − centre) / width). Its posterior, on a grid, comes from the marks'
leave-one-out scores, and is applied to the scores of all unmarked images.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from likewise.learning.collections.classifier import Classifier
from likewise.learning.types import Doubles, Floats

DEFAULT_THRESHOLD = 0.4  # Below a half, since that gives the best F1.
FEWEST_MARKS = 20
WIDEST_INTERVAL = 0.7
CENTRE, CENTRE_DEVIATION = 0.46, 0.06
WIDTH, WIDTH_LOG_DEVIATION = 0.14, 0.25
MISTAKEN_MARKS = 0.01
# Questions are typical images of their score, so the curve of the others is flatter, and rises later.
STRETCH, STRETCH_DEVIATION = 0.18, 0.12  # logarithms
SHIFT, SHIFT_DEVIATION = 0.18, 0.35  # in widths
NO_MEMBER = "Mark an image that belongs in it."
_DRAWS = 400
_SCORES = np.linspace(-0.5, 1.5, 201)
_CENTRES, _WIDTHS = (
    axis.ravel() for axis in np.meshgrid(np.linspace(0.05, 0.95, 46), np.geomspace(0.03, 0.5, 20))
)


class Estimate(NamedTuple):
    """Each interval is meant to hold the truth nine times in ten."""

    precision: float | None = None
    precision_interval: tuple[float, float] | None = None
    recall: float | None = None
    recall_interval: tuple[float, float] | None = None
    note: str | None = None  # why a figure is missing


@dataclass(frozen=True, eq=False)
class Calibration:
    posterior: Doubles  # of each curve of the grid
    right_count: int
    wrong_count: int

    @classmethod
    def of(cls, classifier: Classifier) -> Self:
        is_right = np.arange(len(classifier.held_out)) < classifier.right_count
        # Without the only right mark there is no collection, so its held-out score means nothing.
        used = slice(int(classifier.right_count == 1), None)
        belongs = _curves(classifier.held_out[used], _CENTRES, _WIDTHS)
        agrees = np.where(is_right[used], belongs, 1 - belongs)
        log = np.log(MISTAKEN_MARKS + (1 - 2 * MISTAKEN_MARKS) * agrees).sum(axis=1)
        log -= ((_CENTRES - CENTRE) / CENTRE_DEVIATION) ** 2 / 2
        log -= (np.log(_WIDTHS / WIDTH) / WIDTH_LOG_DEVIATION) ** 2 / 2
        weights = np.exp(log - log.max())
        return cls(weights / weights.sum(), int(is_right.sum()), int((~is_right).sum()))

    def cut(self, chance: float) -> float:
        """Finds the score at which an image belongs with this chance."""
        return float(np.interp(chance, self.posterior @ _curves(_SCORES, _CENTRES, _WIDTHS), _SCORES))

    def estimate(self, scores: Floats, is_member: NDArray[np.bool_], right_count: int) -> Estimate:
        """Rates the set of `right_count` right marks and the members among the unmarked images' `scores`.

        Marks count as true.
        """
        if not right_count and not is_member.any():
            return Estimate(note=NO_MEMBER)
        if len(scores) and (lacking := FEWEST_MARKS - self.right_count - self.wrong_count) > 0:
            return Estimate(note=f"Mark {lacking} more to get an estimate.")
        if len(scores) and not self.wrong_count:
            return Estimate(note="Mark some wrong images too, to get an estimate.")
        rng = np.random.default_rng(0)
        drawn = rng.choice(len(self.posterior), _DRAWS, p=self.posterior)
        widths = _WIDTHS[drawn] * np.exp(rng.normal(STRETCH, STRETCH_DEVIATION, _DRAWS))
        centres = _CENTRES[drawn] + widths * rng.normal(SHIFT, SHIFT_DEVIATION, _DRAWS)
        chances = _curves(_SCORES, centres, widths)
        inside, outside = _histogram(scores[is_member]), _histogram(scores[~is_member])
        found, missed = (rng.binomial(counts, chances).sum(axis=1) for counts in (inside, outside))
        found += right_count
        precision = _share(found / (right_count + inside.sum()))
        recall, (low, high) = _share(found / np.maximum(found + missed, 1))
        if high - low > WIDEST_INTERVAL:
            return Estimate(*precision, note="The marks do not tell yet how many it misses.")
        return Estimate(*precision, recall, (low, high))


def _curves(scores: Doubles, centres: Doubles, widths: Doubles) -> Doubles:
    from scipy.special import ndtr  # slow to import, and most commands fit nothing

    chances: Doubles = ndtr((scores - centres[:, None]) / widths[:, None])
    return chances


def _histogram(scores: Floats) -> NDArray[np.int64]:
    places = np.rint((scores - _SCORES[0]) / (_SCORES[1] - _SCORES[0])).clip(0, len(_SCORES) - 1)
    return np.bincount(places.astype(np.int64), minlength=len(_SCORES))


def _share(draws: Doubles) -> tuple[float, tuple[float, float]]:
    median, low, high = np.quantile(draws, [0.5, 0.05, 0.95]).round(3).tolist()
    return median, (low, high)
