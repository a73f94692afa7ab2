"""What every public estimator promises."""

import pickle
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import likewise
from likewise import BED, RCA, RMA, Auto, ConstrainedKMeans, DistBoost, Fisherfaces, Xing
from likewise.learning.learners.registry import LEARNERS

ESTIMATORS = {
    "auto": Auto(),
    "rma": RMA(),
    "rma, full Gaussians": RMA(neighbourhood="full"),
    "bed": BED(),
    "bed, estimate only": BED(rotate=False),
    "bed, rotation only": BED(estimate=False),
    "rca": RCA(),
    "xing": Xing(),
    "xing, diagonal": Xing(form="diagonal"),
    "distboost": DistBoost(rounds=8),
    "fisherfaces": Fisherfaces(),
}
# BED's paper finds that this ablation makes distances worse.
HELPFUL = [name for name in ESTIMATORS if name != "bed, rotation only"]
LABELS = np.repeat(["a", "b", "c"], 20)


def points(seed, noise_columns=4):
    """The classes differ in two columns, and the others are louder."""
    rng = np.random.default_rng(seed)
    centres = np.repeat([[0, 0], [4, 0], [0, 4]], 20, axis=0)
    return np.hstack([centres + rng.normal(0, 0.6, (60, 2)), rng.normal(0, 1.5, (60, noise_columns))])


X, UNSEEN = points(0), points(1)
PAIRS = np.random.default_rng(2).choice(60, (150, 2))
SAME = (LABELS[PAIRS[:, 0]] == LABELS[PAIRS[:, 1]]).astype(float)


def auto_is_slow(names):
    """It fits all the others, many times over."""
    return [pytest.param(name, marks=[pytest.mark.slow] * (name == "auto")) for name in names]


@pytest.fixture(params=auto_is_slow(ESTIMATORS))
def estimator(request):
    return clone(ESTIMATORS[request.param]).set_params(random_state=0)


@pytest.fixture(scope="module", params=ESTIMATORS)
def fitted(request):
    """Its seed is a number of numpy's, as a grid search gives them."""
    return clone(ESTIMATORS[request.param]).set_params(random_state=np.int64(3)).fit(X, LABELS)


def assert_sound(table):
    assert np.isfinite(table).all() and (table >= 0).all() and table.max() > table.min()
    np.testing.assert_array_equal(table, table.T)


def same_class_share_of_neighbours(table):
    nearest = np.argsort(table + np.diag(np.full(len(table), np.inf)), axis=1)[:, :19]
    return (LABELS[nearest] == LABELS[:, None]).mean()


@pytest.mark.parametrize(
    "teach",
    [
        lambda e: e.fit(X, LABELS),
        lambda e: e.fit(X, np.where(np.arange(60) % 4, LABELS, None)),
        lambda e: e.fit(X, pairs=PAIRS, similarity=SAME),
        lambda e: e.fit(X[PAIRS], SAME),
    ],
    ids=["labels", "some labels", "pairs of rows", "pairs of points"],
)
@pytest.mark.parametrize("estimator", auto_is_slow(HELPFUL), indirect=True)
def test_learning_improves_the_neighbours_of_unseen_points(estimator, teach):
    table = teach(estimator).pairwise_distances(UNSEEN)
    assert_sound(table)
    plain = np.linalg.norm(UNSEEN[:, None] - UNSEEN, axis=2)
    assert same_class_share_of_neighbours(table) > same_class_share_of_neighbours(plain)


@pytest.mark.parametrize(
    "awkward",
    [
        np.hstack([X, X[:, :2] @ [[1, 2], [3, 4]]]),
        np.hstack([X, np.full((60, 2), 7.0)]),
        points(0, noise_columns=100),
        X + 1e12,
        X * 1e-25,
    ],
    ids=["singular covariance", "constant columns", "more dimensions than points", "offset", "tiny unit"],
)
@pytest.mark.slow
def test_awkward_data_gives_sound_distances(estimator, awkward):
    assert np.isfinite(estimator.fit_transform(awkward, LABELS)).all()
    assert_sound(estimator.pairwise_distances(awkward))


def test_transform_agrees_with_the_distances(fitted):
    moved = fitted.transform(UNSEEN)
    assert moved.shape[1] == len(fitted.get_feature_names_out())
    if isinstance(fitted, DistBoost) or (isinstance(fitted, BED) and fitted.estimate):
        np.testing.assert_allclose(moved, fitted.pairwise_distances(UNSEEN, X))
    else:
        between = np.linalg.norm(moved[:, None] - moved, axis=2)
        np.testing.assert_allclose(between, fitted.pairwise_distances(UNSEEN), rtol=1e-3, atol=1e-4)


def test_the_same_seed_gives_the_same_result(fitted):
    np.testing.assert_array_equal(clone(fitted).fit(X, LABELS).transform(UNSEEN), fitted.transform(UNSEEN))


def test_a_saved_or_pickled_estimator_measures_the_same(fitted, tmp_path):
    fitted.save(tmp_path / "saved")
    for again in (type(fitted).load(tmp_path / "saved"), pickle.loads(pickle.dumps(fitted))):
        assert again.get_params() == fitted.get_params()
        np.testing.assert_array_equal(again.transform(UNSEEN), fitted.transform(UNSEEN))


@pytest.mark.parametrize(
    ("estimator", "metric"), [("rma", "euclidean"), ("bed", "precomputed")], indirect=["estimator"]
)
def test_a_pipeline_is_tuned_by_a_grid_search(estimator, metric):
    pipeline = make_pipeline(StandardScaler(), estimator, KNeighborsClassifier(1, metric=metric))
    grid = {f"{type(estimator).__name__.lower()}__grouping": ["closure", "robust"]}
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline, grid, cv=folds, error_score="raise")
    assert search.fit(*load_wine(return_X_y=True)).best_score_ > 0.8


@pytest.mark.parametrize("data", [(X, LABELS), (X[PAIRS], SAME)], ids=["labels", "pairs"])
def test_a_grid_search_needs_no_classifier(data):
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(RCA(), {"shrinkage": [1.0, 0.0]}, cv=folds, error_score="raise").fit(*data)
    assert search.best_params_ == {"shrinkage": 0.0}


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_set_params",
        "check_dont_overwrite_parameters",
        "check_estimators_nan_inf",
        "check_n_features_in_after_fitting",
        "check_estimators_empty_data_messages",
        "check_fit2d_predict1d",
        "check_requires_y_none",
    ],
)
@pytest.mark.parametrize("checked", [RMA(max_iterations=2), Auto()], ids=["rma", "auto"])
def test_scikit_learns_own_checks(check, checked):
    getattr(estimator_checks, check)(type(checked).__name__, checked)


def test_auto_keeps_the_plain_distances_if_the_pairs_are_random():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(300, 5))
    fitted = Auto(random_state=0).fit(
        noise, pairs=rng.choice(300, (1500, 2)), similarity=rng.integers(0, 2, 1500)
    )
    plain = np.linalg.norm(noise[:, None] - noise, axis=2)
    table = fitted.pairwise_distances(noise)
    np.testing.assert_allclose(table / table.max(), plain / plain.max(), atol=1e-5)


@pytest.mark.parametrize("kind", [RMA, BED, RCA, Xing, DistBoost, Fisherfaces])
def test_the_parameters_are_the_lens_learners_but_for_the_papers_closure(kind):
    of_lens = asdict(LEARNERS[kind.__name__.lower()].parameters())
    assert kind().get_params() == of_lens | {"grouping": "closure", "random_state": None}


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: RMA(sigma=-1).fit(X, LABELS), "'sigma' must be a number from"),
        (lambda: RMA().fit(X, LABELS[1:]), "one label for each of 60 rows"),
        (lambda: RMA().fit(X, pairs=[[0, 60]]), "outside the 60 rows"),
        (lambda: RMA().fit(X, pairs=X[PAIRS]), "row numbers of shape"),
        (lambda: RMA().fit(X[PAIRS], 2 * SAME - 1), "from 0 .dissimilar. to 1"),
        (lambda: RMA().fit(X, LABELS, similarity=SAME), "belongs to pairs="),
        (lambda: RCA().fit(X, np.arange(60)), "RCA found nothing to learn from"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake()


def test_only_a_fitted_estimator_is_saved_and_only_its_own_file_loaded(tmp_path):
    path = tmp_path / "saved"
    with pytest.raises(NotFittedError):
        RCA().save(path)
    RCA().fit(X, LABELS).save(path)
    with pytest.raises(ValueError, match="holds a RCA, not a BED"):
        BED.load(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="damaged"):
        RCA.load(path)


@pytest.mark.slow  # It compiles a loop.
def test_constrained_kmeans_follows_the_pairs_against_the_geometry():
    corners = np.repeat([[0, 0], [0, 1], [5, 0], [5, 1]], 2, axis=0) + np.linspace(0, 0.1, 8)[:, None]
    plain = ConstrainedKMeans(2, random_state=0).fit_predict(corners)
    assert adjusted_rand_score(plain, corners[:, 0] > 2) == 1
    pairs = [[0, 1], [1, 4], [4, 5], [2, 3], [3, 6], [6, 7], [0, 2]]
    taught = clone(ConstrainedKMeans(2)).fit_predict(corners, pairs=pairs, similarity=[1] * 6 + [0])
    assert adjusted_rand_score(taught, corners[:, 1] > 0.5) == 1


@pytest.mark.slow
def test_names_load_on_first_use_need_no_service_and_leave_the_users_modules_alone(tmp_path):
    for name in ("learning", "features", "app", "storage"):
        (tmp_path / f"{name}.py").write_text("mine = True")
    (tmp_path / "fitted.pickle").write_bytes(pickle.dumps(RCA().fit(X, LABELS)))
    program = """
import pickle, sys, learning, likewise
assert set(likewise.__all__) <= set(dir(likewise)) and not hasattr(likewise, "Absent")
assert not {"numpy", "sklearn"} & set(sys.modules)
pickle.load(open("fitted.pickle", "rb")).transform([[0] * 6])
assert learning.mine and not {"fastapi", "sqlalchemy", "PIL", "numba"} & set(sys.modules)
from likewise import *
assert RMA is likewise.RMA and repr(ConstrainedKMeans) == "<class 'likewise.ConstrainedKMeans'>"
assert __version__[0].isdigit()
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_the_public_surface_is_deliberate():
    tested = {type(estimator).__name__ for estimator in ESTIMATORS.values()}
    others = """ConstrainedKMeans __version__ Library Client Added Collection Hit Hits Image Imported Lens
        Match Gallery Error Conflict Forbidden InvalidRequest NotFound Unavailable Evaluation evaluate"""
    assert set(likewise.__all__) == tested | set(others.split())


def test_the_manuals_example_works_as_written(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/guide/estimators.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], names := {})
    assert names["distances"].shape == (178, 178) and names["search"].best_score_ > 0.9
