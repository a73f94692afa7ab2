"""The table of learners, and the one call that turns evidence into a metric."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from likewise.learning.constraints.pairs import stated_pairs
from likewise.learning.evidence import Evidence
from likewise.learning.learners.auto import learn_auto
from likewise.learning.learners.base import NO_LEARNING, Learner, Outcome, Progress, Task, learn_nothing
from likewise.learning.learners.bed import BedParameters, learn_bed
from likewise.learning.learners.blend import BlendParameters, learn_blend, unlearned_metric
from likewise.learning.learners.distboost import DistBoostParameters, learn_distboost
from likewise.learning.learners.fisherfaces import FisherfacesParameters, learn_fisherfaces
from likewise.learning.learners.kernel import KernelParameters, learn_kernel
from likewise.learning.learners.rca import RcaParameters, learn_rca
from likewise.learning.learners.rma import RmaParameters, learn_rma
from likewise.learning.learners.weights import WeightsParameters, learn_weights
from likewise.learning.learners.whitening import WhiteningParameters, learn_whitening
from likewise.learning.learners.xing import XingParameters, learn_xing
from likewise.learning.metric.linear import joint_projection
from likewise.learning.metric.metric import Metric
from likewise.learning.types import LearningError, Parameters

_STEPS = {
    "euclidean": Learner(learn_nothing),
    "weights": Learner(learn_weights, WeightsParameters),
    "rca": Learner(learn_rca, RcaParameters),
    "rma": Learner(learn_rma, RmaParameters),
    "bed": Learner(learn_bed, BedParameters),
    "xing": Learner(learn_xing, XingParameters),
    "distboost": Learner(learn_distboost, DistBoostParameters),
    "fisherfaces": Learner(learn_fisherfaces, FisherfacesParameters),
    "kernel": Learner(learn_kernel, KernelParameters),
    "blend": Learner(learn_blend, BlendParameters),
    "whitening": Learner(learn_whitening, WhiteningParameters),
}
_AFTER_WEIGHTS = ("whitening", "rca", "rma", "bed", "kernel", "blend", "kernel+rma", "kernel+bed")
_RECIPES = _STEPS | {
    f"weights+{rest}": reduce(Learner.then, (_STEPS[step] for step in rest.split("+")), _STEPS["weights"])
    for rest in _AFTER_WEIGHTS
}
LEARNERS: Mapping[str, Learner] = _RECIPES | {"auto": Learner(partial(learn_auto, _RECIPES))}


def check_parameters(learner: str, parameters: Mapping[str, object]) -> Parameters:
    """Reads a learner's parameters, or raises `LearningError`."""
    if learner not in LEARNERS:
        raise LearningError(f"Unknown learner {learner!r}; choose from {', '.join(LEARNERS)}.")
    return LEARNERS[learner].settings(parameters)


def learn(
    learner: str,
    evidence: Evidence,
    parameters: Mapping[str, object] | None = None,
    *,
    progress: Progress = lambda _: None,
    seed: int = 0,
) -> Outcome:
    """Fit the named learner. The same arguments give the same metric."""
    settings = check_parameters(learner, parameters or {})
    if not np.isfinite(evidence.points).all():
        raise LearningError("The points hold NaN or infinity.")
    stated_pairs(evidence)  # refuses rows and grades that are out of range
    progress(0.0)
    # Uploaded queries may be unlike anything in the library, so they do not choose its axes.
    base = Metric((joint_projection(evidence.points[evidence.in_library], evidence.blocks),))
    outcome = LEARNERS[learner].fit(Task(base, evidence, np.random.default_rng(seed), progress), settings)
    if outcome.recipe == NO_LEARNING:
        outcome = replace(outcome, metric=unlearned_metric(base, evidence))
    progress(1.0)
    return outcome
