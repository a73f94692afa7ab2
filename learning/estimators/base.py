"""What the estimators share: a lens's learner behind scikit-learn's interface."""

# mypy: allow-subclassing-any

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.estimators import supervision
from likewise.learning.estimators.supervision import UNLABELLED, classes_of, grades_of
from likewise.learning.evidence import Block, Evidence, GradedPair
from likewise.learning.learners.base import NO_LEARNING, Task
from likewise.learning.learners.registry import LEARNERS
from likewise.learning.metric.metric import Metric
from likewise.learning.scores import average_precision
from likewise.learning.types import Doubles, Floats

FORMAT = 1
Seed = int | np.random.RandomState | None


def generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(check_random_state(seed).randint(2**31 - 1))


@dataclass(kw_only=True, eq=False, repr=False)
class DistanceLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The base of the estimators that learn a distance.

    A subclass also inherits the parameters of its `_learner`.
    """

    _learner: ClassVar[str]
    _needs: ClassVar[str]
    _keeps_units: ClassVar[bool] = False  # whether it moves points within their own space
    _validates: ClassVar[bool] = False  # whether it holds out queries, and learns only if that shows a gain
    random_state: Seed = None

    def __post_init__(self) -> None:
        """Leaves the parameters for `fit` to check, as scikit-learn requires."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        pairs: ArrayLike | None = None,
        similarity: ArrayLike | None = None,
    ) -> Self:
        """Learn from labels, or from pairs with a similarity from 0 to 1 (by default 1).

        - `fit(X, y)`: points (n, d) and their classes, where None or NaN is unlabelled.
        - `fit(X, pairs=rows, similarity=s)`: points (n, d), and pairs (p, 2) of their row numbers.
        - `fit(X, y)`: pairs of points (p, 2, d) and their similarities, which cross-validation can split.
        """
        rng, settings = generator(self.random_state), self.get_params()
        del settings["random_state"]
        points, stated = self._supervision(X, y, pairs, similarity, rng)
        # Learners work in single precision, which a large offset or an extreme unit would exhaust.
        centre = points.mean(axis=0)
        unit = float(np.abs(points - centre).max()) or 1.0
        scaled = ((points - centre) / unit).astype(np.float32)
        graded = zip(stated.ends.tolist(), stated.similarity.tolist(), strict=True)
        evidence = Evidence(
            scaled,
            (Block("X", scaled.shape[1], 1.0),),
            np.ones(len(scaled), np.bool_),
            len(scaled),
            pairs=tuple(GradedPair(a, b, grade) for (a, b), grade in graded),
        )
        learner = LEARNERS[self._learner]
        outcome = learner.fit(Task(Metric(()), evidence, rng), learner.settings(settings))
        if outcome.recipe == NO_LEARNING and not (self._validates and outcome.estimate):
            raise ValueError(f"{type(self).__name__} found nothing to learn from: it needs {self._needs}.")
        self._metric, self._centre, self._unit = outcome.metric, centre, unit
        self._references = None if outcome.metric.is_euclidean else outcome.metric.embed(scaled)
        return self

    def transform(self, X: ArrayLike) -> Doubles:
        """Points whose Euclidean distances are the learned ones.

        A distance that no such points have (BED, DistBoost) gives each row's distances to the training
        points instead, for estimators with `metric="precomputed"`.
        """
        vectors = self._embedded(X)
        if self._references is not None:
            return self._metric.table(vectors, self._references).astype(np.float64)
        precise = vectors.astype(np.float64)
        return precise * self._unit + self._centre if self._keeps_units else precise

    def pairwise_distances(self, X: ArrayLike, Y: ArrayLike | None = None) -> Doubles:
        """The learned distances (n, m) from each row of `X` to each of `Y`, which is `X` by default."""
        vectors = self._embedded(X)
        table = self._metric.table(vectors, vectors if Y is None else self._embedded(Y))
        return np.multiply(table, self._unit if self._keeps_units else 1, dtype=np.float64)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """For points, the mean average precision of each as a query among the others. For pairs, the AUC."""
        if _holds_pairs(X):
            ends = self._embedded(_both_ends(X))
            between = [self._metric.distances(ends[n], ends[[n + 1]])[0] for n in range(0, len(ends), 2)]
            return float(roc_auc_score(grades_of(y, len(between)) < 0.5, between))
        vectors = self._embedded(X)
        classes = classes_of(y, len(vectors))
        vectors, classes = vectors[classes != UNLABELLED], classes[classes != UNLABELLED]
        precisions = []
        for row in np.flatnonzero(np.bincount(classes)[classes] > 1):
            ranking = np.argsort(self._metric.distances(vectors[row], vectors), kind="stable")
            precisions.append(average_precision(classes[ranking[ranking != row]] == classes[row]))
        if not precisions:
            raise ValueError("A score needs two rows of the same class.")
        return float(np.mean(precisions))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted estimator as arrays and JSON. Unlike a pickle, later releases can read it."""
        check_is_fitted(self)
        metric, arrays = self._metric.state()
        seed = None if isinstance(self.random_state, np.random.RandomState) else self.random_state
        description = {
            "format": FORMAT,
            "estimator": type(self).__name__,
            "parameters": self.get_params() | {"random_state": seed},
            "features": list(getattr(self, "feature_names_in_", [])),
            "metric": metric,
            "unit": self._unit,
        }
        # A grid search hands over numpy's own numbers.
        text = json.dumps(description, default=lambda number: number.item())
        arrays |= {"description": np.array(text), "centre": self._centre}
        if self._references is not None:
            arrays["references"] = self._references
        # An interruption must not cost the estimator that was saved there before.
        target = Path(path).resolve()
        draft = target.with_name(f"{target.name}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read an estimator that `save` wrote, in this release or an earlier one."""
        try:
            with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            saved = json.loads(arrays["description"].item())
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged, or is no saved estimator of likewise.") from error
        if saved["format"] > FORMAT:
            raise ValueError(f"A later release of likewise saved {path}. Upgrade likewise.")
        if saved["estimator"] != cls.__name__:
            raise ValueError(f"{path} holds a {saved['estimator']}, not a {cls.__name__}.")
        self = cls(**saved["parameters"])
        self._metric, self._references = Metric.from_state(saved["metric"], arrays), arrays.get("references")
        self._centre, self._unit, self.n_features_in_ = arrays["centre"], saved["unit"], len(arrays["centre"])
        if saved["features"]:
            self.feature_names_in_ = np.array(saved["features"], dtype=object)
        return self

    def _supervision(
        self, X: Any, y: Any, pairs: Any, similarity: Any, rng: np.random.Generator
    ) -> tuple[Doubles, Pairs]:
        if pairs is None and similarity is not None:
            raise ValueError("similarity belongs to pairs=. For X of shape (p, 2, d), give it as y.")
        if pairs is None and _holds_pairs(X):
            ends = validate_data(self, _both_ends(X), dtype=np.float64)
            points, rows = np.unique(ends, axis=0, return_inverse=True)
            return points, Pairs(rows.reshape(-1, 2), grades_of(y, len(ends) // 2))
        points = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        if pairs is not None:  # Beside pairs, y is for a later step of a pipeline.
            return points, supervision.pairs_from_rows(pairs, similarity, len(points))
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        paired = supervision.partners_from_classes if self._validates else supervision.pairs_from_classes
        return points, paired(classes_of(y, len(points)), rng)

    def _embedded(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, reset=False)
        return self._metric.embed((points - self._centre) / self._unit)

    @property
    def _n_features_out(self) -> int:
        origin = np.zeros((1, len(self._centre)), np.float32)
        return len(self._metric.embed(origin)[0] if self._references is None else self._references)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_metric")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _holds_pairs(X: Any) -> bool:
    return len(X.shape if hasattr(X, "shape") else np.asarray(X).shape) == 3


def _both_ends(pairs: ArrayLike) -> Doubles:
    array = np.asarray(pairs, np.float64)
    if array.shape[1] != 2:
        raise ValueError(f"Pairs of points have shape (p, 2, d), not {array.shape}.")
    return array.reshape(2 * len(array), array.shape[2])
