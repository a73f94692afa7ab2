"""The metric without feedback: for a neural lens, the library's own clusters beside the plain position."""

import numpy as np

from likewise.learning.constraints.pairs import Marks
from likewise.learning.evidence import Evidence
from likewise.learning.learners.kernel import KernelSpaceParameters, kernel_space, smooth_directions
from likewise.learning.metric.kernel import Part
from likewise.learning.metric.linear import Sphere, principal_projection
from likewise.learning.metric.metric import Metric

_FEWEST_IMAGES = 100  # Among fewer, an image's neighbours are seldom of its kind.
NEURAL_DIMENSIONS = 32
NEURAL_RIDGE = 0.01
NEURAL_CAUTION = 0.5  # the length of the plain position beside the clusters'. It decides the first hits.
MOST_FOR_PCA = 4000
_NO_LINKS = Marks(np.empty((0, 2), np.int64), np.empty(0))


def unlearned_metric(base: Metric, evidence: Evidence) -> Metric:
    """Gives the metric without feedback, in which the user's own vectors keep their neighbours."""
    return base if evidence.is_own else with_structure(base, evidence)


def with_structure(base: Metric, evidence: Evidence) -> Metric:
    """Adds the directions along which neighbours stay together and the rest spreads.

    The neighbours of classical descriptors are too often of another kind, and the first hits would get worse.
    """
    library = evidence.points[evidence.in_library]
    if len(library) < _FEWEST_IMAGES or not evidence.is_neural:
        return base
    rng = np.random.default_rng(0)
    points = base.embed(rng.permutation(library)[:MOST_FOR_PCA])
    sphere, alone = Sphere.around(points), np.arange(len(points))
    points = sphere.apply(points)
    space = kernel_space(points, alone, alone, _NO_LINKS, KernelSpaceParameters(), rng)
    if space is None:
        return base
    directions, offset = smooth_directions(space, space.within, NEURAL_DIMENSIONS, NEURAL_RIDGE)
    stage = space.stage(directions, offset, (Part(len(offset), 1.0),), NEURAL_CAUTION)
    return Metric((*base.stages, sphere, stage, principal_projection(stage.apply(points), points.shape[1])))
