"""The `blend` learner: a low-rank correction of the metric, and four views of an image under it.

The views are the directions that keep the library's neighbours together, those that keep linked images
together too, the groups that the image seems to belong to, and its position, which keeps near-copies first.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from likewise.learning.constraints.statements import Reading, Statements
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.learners.bilinear import bilinear_map, taught_fraction
from likewise.learning.learners.kernel import MOST_IN_GRAPH, KernelSpace, KernelSpaceParameters, kernel_space
from likewise.learning.learners.weights import mixed
from likewise.learning.metric.aspects import mixing_metric
from likewise.learning.metric.kernel import KernelMap, Part
from likewise.learning.metric.linear import Oddness, Sphere, principal_projection
from likewise.learning.metric.metric import Metric
from likewise.learning.mix import squares_by_block
from likewise.learning.types import Between, Doubles, Floats

_FEWEST_IMAGES = 100  # Among fewer, an image's neighbours are seldom of its kind.
_POSITION_AT_FIRST = 0.2  # its share without feedback, where neighbours can be trusted; elsewhere it is 1
_POSITION_AT_LAST = 0.1
_HALFWAY_LINKS = 10  # take it halfway from the one to the other
_LEAST_SHARE = 0.01  # A view with less is not worth its time.
_LEAST_GROUP = 8  # Smaller ones are fragments, and do not count as covering the library.
_SHARPNESS = 1.75  # the power that sets the likeliest group apart
_FAINT_MEMBERSHIP = 0.3  # Below it, a prediction fades to belonging nowhere.
_LEAST_COMPONENTS = 64


class BlendParameters(KernelSpaceParameters):
    # The length of the position beside the other views. None sets it by the amount of feedback.
    caution: Annotated[float | None, Between(0, 100)] = None


@dataclass(frozen=True, eq=False)
class Blend:
    """The fitted views, with the shares that the prior expects of them."""

    evidence: Evidence
    position: Metric
    space: KernelSpace | None
    directions: tuple[Floats, ...]  # in that space: by neighbours, by links, and of the groups
    shares: Doubles  # of those three, and last of the position
    oddness: Oddness | None
    taught: float  # the fraction of the library that the feedback stands for

    def squares(self, statements: Statements) -> Doubles:
        """Measures each statement's squared distance in each view."""
        points = self.position.embed(self.evidence.points)
        views = self._stage(self.space, np.ones(4)).apply(points) if self.space else points
        return squares_by_block(views, [*(d.shape[1] for d in self.directions), points.shape[1]], statements)

    def metric(self) -> Metric:
        if self.space is None or self.shares[:-1].max() < _LEAST_SHARE:
            return replace(self.position, oddness=self.oddness)
        rows = np.random.default_rng(0).permutation(self.evidence.library_rows)[:MOST_IN_GRAPH]
        stage, sample = self._stage(self.space, self.shares), self.position.embed(self.evidence.points[rows])
        components = max(_LEAST_COMPONENTS, *(block.joint_components for block in self.evidence.blocks))
        shortening = principal_projection(stage.apply(sample), components)
        return Metric((*self.position.stages, stage, shortening), oddness=self.oddness)

    def _stage(self, space: KernelSpace, shares: Doubles) -> KernelMap:
        *lengths, carried = np.sqrt(shares).tolist()
        kept = [d if s >= _LEAST_SHARE else d[:, :0] for d, s in zip(self.directions, shares, strict=False)]
        parts = [Part(columns=d.shape[1], length=n, sharpness=1) for d, n in zip(kept, lengths, strict=True)]
        parts[2].update({"sharpness": _SHARPNESS, "softness": _FAINT_MEMBERSHIP ** (2 * _SHARPNESS)})
        # Memberships are not centred, so that zero stays belonging nowhere.
        offset = np.pad(space.library.mean(axis=0) @ np.hstack(kept[:2]), (0, kept[2].shape[1]))
        matrix, parts = space.basis @ np.hstack(kept), [part for part in parts if part["columns"]]
        return KernelMap(space.landmarks, space.gamma, matrix, offset, parts, carried)


def learn_blend(task: Task, parameters: BlendParameters) -> Outcome:
    reading = Reading(task.evidence)
    if not (count := len(reading.statements)):
        return task.unlearned("The blend needs some marks or clicks.")
    blend = fit_blend(task.base, task.evidence.shares, reading, parameters)
    groups = (np.bincount(reading.grouping.groups) > 1).sum()
    note = f"The blend learned from {count:,} results and pairs, whose marks form {groups:,} groups."
    return Outcome(blend.metric(), "blend", note)


def unlearned_metric(base: Metric, evidence: Evidence) -> Metric:
    """Gives the metric without feedback.

    It is the mix that the user named, or the blend where neighbours can be trusted, or else `base`.
    """
    if evidence.is_mix_named:
        return mixing_metric(evidence.blocks)
    if not _trusts_neighbours(evidence):
        return base
    reading = Reading(replace(evidence, judgements=(), pairs=(), clicks=()))
    blend = fit_blend(mixed(evidence, evidence.shares), evidence.shares, reading, BlendParameters())
    return blend.metric() if blend.space else base


def fit_blend(base: Metric, mix: Doubles, reading: Reading, parameters: BlendParameters) -> Blend:
    """Fits the views to the vectors of `base`, in which the descriptors have the shares `mix`."""
    evidence, statements, grouping = reading.evidence, reading.statements, reading.grouping
    points, taught = base.embed(evidence.points), 0.0
    stages = [*base.stages, sphere := Sphere.around(points[evidence.in_library])]
    points = sphere.apply(points)
    if len(statements):
        # The correction moves all images, so it holds back unless the searches stand for all.
        taught = taught_fraction(points, evidence, statements)
        points = (correction := bilinear_map(points, statements, taught**3)).apply(points)
        stages += [correction, sphere := Sphere.around(points[evidence.in_library])]
        points = sphere.apply(points)
    space = kernel_space(points[evidence.in_library], parameters, np.random.default_rng(0))
    directions, shares = (np.empty((0, 0), np.float32),) * 3, np.eye(4)[-1]
    if space:
        within = (1 - grouping.noise) * space.scatter_within(points, statements.links(), grouping.groups)
        by_neighbours, by_links = (space.smooth_directions(w, parameters.dimensions) for w in (0, within))
        apart = np.column_stack([statements.query, statements.result])[statements.said < 0.5]
        directions = by_neighbours, by_links, space.memberships(points, grouping.groups, apart)
        shares = _expected_shares(reading, taught, parameters.caution)
    return Blend(evidence, Metric(tuple(stages)), space, directions, shares, _oddness(evidence, mix), taught)


def _expected_shares(reading: Reading, taught: float, caution: float | None) -> Doubles:
    """Gives groups the fraction of the library that they cover, and links the taught fraction of the rest."""
    evidence, groups, noise = reading.evidence, reading.grouping.groups, reading.grouping.noise
    at_first = _POSITION_AT_FIRST if _trusts_neighbours(evidence) else 1.0
    links = (1 - noise) * reading.statements.links().weight.sum()
    position = _POSITION_AT_LAST + (at_first - _POSITION_AT_LAST) / (1 + links / _HALFWAY_LINKS)
    if caution is not None:
        position = caution**2 / (1 + caution**2)
    is_covered = (np.bincount(groups)[groups] >= _LEAST_GROUP) & evidence.in_library
    covered = (1 - noise**2) * is_covered.sum() / max(evidence.library_size, 1)
    others = np.array([(1 - covered) * (1 - taught), (1 - covered) * taught, covered])
    return np.append((1 - position) * others, position)


def _oddness(evidence: Evidence, mix: Doubles) -> Oddness | None:
    """Sets odd subjects apart: to people they are like nothing else, and typical ones a little like all."""
    shares = mix * [block.aspect == "subject" for block in evidence.blocks]
    weights = shares.repeat([block.size for block in evidence.blocks]).astype(np.float32)
    return Oddness(weights, 1 - float(shares.sum())) if shares.any() else None


def _trusts_neighbours(evidence: Evidence) -> bool:
    """Whether neighbours are of one kind without feedback. Under classical descriptors, too many are not.

    The user's own vectors keep the distances that they came with.
    """
    return evidence.is_neural and not evidence.is_own and len(evidence.library_rows) >= _FEWEST_IMAGES
