"""The `whitening` learner: a shrunk linear metric that plays down how queries differ from their results.

It has few parameters and treats all images alike, so what it learns carries over to topics that nobody
taught, such as the ways in which any phone photo differs from a catalogue's picture.
"""

from typing import Annotated

import numpy as np

from likewise.learning.constraints.statements import statements_of
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.learners.kernel import NOTHING_GROUPED
from likewise.learning.metric.linear import LinearMap, Sphere
from likewise.learning.types import Between, Parameters


class WhiteningParameters(Parameters):
    ridge: Annotated[float, Between(0.001, 1000)] = 2.0  # in mean variances of the differences


def learn_whitening(task: Task, parameters: WhiteningParameters) -> Outcome:
    points, links = task.points(), statements_of(task.evidence).links()
    before = Sphere.around(points[task.evidence.in_library])
    points = before.apply(points)
    differences = (points[links.ends[:, 0]] - points[links.ends[:, 1]]).astype(np.float64)
    if not differences.any():
        return task.unlearned(NOTHING_GROUPED)
    variances, axes = np.linalg.eigh((differences.T * links.weight) @ differences)
    matrix = axes / np.sqrt(np.maximum(variances, 0) / variances.mean() + parameters.ridge)
    whitening = LinearMap(np.zeros(len(matrix), np.float32), matrix.astype(np.float32))
    after = Sphere.around(whitening.apply(points[task.evidence.in_library]))
    note = f"What {len(differences):,} similar pairs differ in now counts for less."
    return task.learned("whitening", note, before, whitening, after)
