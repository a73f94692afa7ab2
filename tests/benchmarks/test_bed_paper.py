import json
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

from benchmarks.reproduction.bed_classification import accuracy
from benchmarks.reproduction.bed_methods import NO_LEARNING, Euclidean, Labelled
from benchmarks.reproduction.bed_paper import run
from benchmarks.reproduction.bed_premises import difference_shapes
from benchmarks.reproduction.bed_retrieval import precisions
from benchmarks.reproduction.bed_validation import cross_validate, lead, splits, stratified_folds
from likewise.learning.learners.bed import target_neighbours
from likewise.learning.metric.linear import LinearMap
from likewise.learning.metric.metric import Metric


def one_useful_column(count=60):
    """The first column tells three classes apart, and three louder ones are noise."""
    classes = np.arange(count) % 3
    points = np.random.default_rng(0).normal(size=(count, 4)) * [0.05, 30, 30, 30]
    points[:, 0] += classes
    return Labelled(points.astype(np.float32), classes)


def on_a_line(places, classes):
    return Labelled(np.array(places, np.float32)[:, None], np.array(classes))


@pytest.mark.parametrize("k", [1, 5, 20])
def test_one_search_gives_the_target_neighbours_of_every_k(k):
    data = one_useful_column(40)
    cut, searched = data.neighbour_pairs(k), target_neighbours(data.points, data.classes, k)
    assert np.array_equal(cut.ends, searched.ends) and np.array_equal(cut.similarity, searched.similarity)


def test_folds_test_each_row_once_and_keep_the_classes_shares():
    classes = np.repeat([0, 1], [20, 10])
    folds = list(stratified_folds(classes, 5))
    assert sorted(np.hstack([test for _, test in folds])) == list(range(30))
    for training, test in folds:
        assert sorted([*training, *test]) == list(range(30))
        assert np.bincount(classes[test]).tolist() == [4, 2]


def test_the_training_rows_alone_set_the_scale():
    training, _ = next(splits(one_useful_column(), 3, "standardised"))
    np.testing.assert_allclose([training.points.mean(0), training.points.std(0) - 1], 0, atol=1e-5)


def test_settings_are_chosen_without_the_test_rows():
    seen = [set()]

    @dataclass(frozen=True)
    class FirstColumn:
        def fit(self, training):
            return Metric((LinearMap(np.zeros(4, np.float32), np.eye(4, 1, dtype=np.float32)),))

    def score(metric, library, queries):
        if len(library.classes) < 40:  # an inner fold
            seen[-1].update(library.points[:, 1], queries.points[:, 1])
        else:
            assert len(seen[-1]) == 40 and seen[-1].isdisjoint(queries.points[:, 1])
        return accuracy(metric, library, queries)

    methods = {"tuned": [Euclidean(), FirstColumn()]}
    scores = cross_validate(methods, one_useful_column(), 3, "raw", score, lambda: seen.append(set()))
    assert scores["tuned"].tolist() == [[1]] * 3


def test_scores_of_a_case_worked_out_on_paper():
    library, queries = on_a_line([1, 2, 3, 4], [0, 1, 1, 0]), on_a_line([0, 0], [0, 1])
    assert accuracy(NO_LEARNING, library, queries) == 0.5
    half, whole = (1 + 1 / 2) / 2, (2 / 4 + 2 / 3) / 2
    expected = [(half + whole) / 2] + [half] * 10 + [whole] * 10
    np.testing.assert_allclose(precisions(NO_LEARNING, library, queries), expected)


def test_the_lead_is_over_the_rival_that_is_best_on_average():
    assert lead(np.array([5.0, 9]), [np.array([6.0, 0]), np.array([4.0, 4])]) == pytest.approx((3, 2))


def test_differences_of_one_size_have_the_least_kurtosis():
    assert list(difference_shapes(on_a_line([0, 1, 5, 6], [0, 0, 1, 1])).values()) == [-2, 0, 1]


def test_a_tiny_run_of_every_experiment(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    table = one_useful_column(48)
    (tmp_path / "uci").mkdir()
    cells = np.column_stack([table.points, table.classes])
    np.savetxt(tmp_path / "uci/waveform.csv", cells, delimiter=",", header="a,b,c,d,class", comments="")
    rng = np.random.default_rng(0)
    for name, brightest in {"red": (255, 40, 40), "green": (40, 255, 40)}.items():
        (folder := tmp_path / "flowers17" / name).mkdir(parents=True)
        for number in range(12):
            pixels = rng.integers(0, brightest, (16, 16, 3)).astype(np.uint8)
            Image.fromarray(pixels).save(folder / f"{number}.png")

    figures = json.loads(json.dumps(run(tmp_path, tmp_path / "out", quick=True), allow_nan=False))

    accuracies = figures["classification"]["raw"]["waveform"]["accuracy"]
    assert accuracies["Euclidean"] < 0.6 and accuracies["RCA"] == accuracies["Fisherfaces"] == 1
    assert figures["retrieval"]["raw"]["histogram"]["estimates only"]["map"] > 0.95
    assert figures["outliers"]["Euclidean"]["with an outlier"] < figures["outliers"]["Euclidean"]["clean"]
    assert "| waveform † |" in capsys.readouterr().out
    assert len(list((tmp_path / "out").glob("bed-*.png"))) == 3


def test_missing_data_is_named(tmp_path):
    with pytest.raises(SystemExit, match="uci holds no CSV tables"):
        run(tmp_path, tmp_path, quick=True)
