import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.stats import ttest_rel

from benchmarks.reproduction import bed_paper, rma_paper
from benchmarks.reproduction.__main__ import main
from benchmarks.reproduction.rma_clustering import adapted, constraint_sets, eight_algorithms
from benchmarks.reproduction.rma_constraints import PairPool
from benchmarks.reproduction.rma_retrieval import Database, more_pairs
from benchmarks.reproduction.rma_retrievers import euclidean, methods
from benchmarks.reproduction.rma_scores import paired_test, retrieval_scores, weighted_rand_index
from benchmarks.reproduction.rma_sets import UCI_FILES, simulated_sets, standardised
from benchmarks.reproduction.rma_validation import validated
from likewise.learning.learners.rma import RmaParameters, fit_rma
from likewise.learning.metric.linear import LinearMap
from likewise.learning.metric.metric import Metric


def blobs(classes, size, width, spread=1.0):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(classes), size)
    points = rng.normal(size=(classes, width))[labels] + rng.normal(0, spread, (len(labels), width))
    return points.astype(np.float32), labels


def test_weighted_rand_index_of_a_case_worked_out_on_paper():
    # Classes abc|de, clusters ab|cde. Of ab, ac, bc and de, two stay together; of the six others, all but
    # cd and ce stay apart. The unweighted index would be 6/10.
    index = weighted_rand_index(np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 1, 1]))
    assert index == pytest.approx((2 / 4 + 4 / 6) / 2)


@pytest.mark.parametrize(
    ("found", "expected"), [([2, 2, 0, 0, 5, 5], 1), ([0] * 6, 0.5), (range(6), 0.5), ([0, 1] * 3, 0.25)]
)
def test_weighted_rand_index_ignores_names_and_rewards_no_trivial_partition(found, expected):
    assert weighted_rand_index(np.repeat([0, 1, 2], 2), np.array(found)) == pytest.approx(expected)


def test_weighted_rand_index_needs_two_classes():
    with pytest.raises(ValueError, match="across classes"):
        weighted_rand_index(np.zeros(3, int), np.arange(3))


def test_paired_test_agrees_with_scipy_and_bears_constant_differences():
    x, y = np.random.default_rng(0).normal([[0], [1]], 1, (2, 30))
    test, reference = paired_test(x, y), ttest_rel(x, y)
    assert (test.t, test.p) == pytest.approx((reference.statistic, reference.pvalue))
    assert [paired_test(a, b).relation for a, b in ((x, y), (y, x), (x, x), (x + 1, x))] == list("<>≈>")


def test_retrieval_leaves_the_query_out_and_gains_nothing_from_ties():
    points, labels = blobs(4, 25, 5, spread=0.01)
    perfect = retrieval_scores(cdist(points, points), labels, np.arange(3))
    assert perfect["map"] == 1
    assert perfect["purity"][[23, 39]] == pytest.approx([1, 24 / 40])
    tied = retrieval_scores(np.zeros((100, 100)), labels, np.arange(25))
    assert 0.15 < tied["unpaired_at_20"] < 0.35


def test_simulated_sets_have_the_papers_sizes_and_true_distinct_pairs():
    sets = simulated_sets()
    assert [np.bincount(data.labels).tolist() for data in sets] == [[100, 100], [100, 100], [100, 50]]
    assert [(data.similar, data.dissimilar) for data in sets] == [(50, 50), (50, 50), (31, 25)]
    for data in sets:
        ((constraints, _),) = constraint_sets(data, 1)
        assert len(np.unique(constraints.stated.ends, axis=0)) == data.similar + data.dissimilar
        assert len(constraints.closed) > len(constraints.stated)
        first, second = data.labels[constraints.closed.ends.T]
        assert ((first == second) == constraints.closed.similarity).all()


def test_standardising_drops_constant_columns():
    assert standardised(np.array([[1, 7, 0], [3, 7, 10]], np.float32)).tolist() == [[-1, -1], [1, 1]]


def test_adapted_points_are_those_of_the_replay():
    data = simulated_sets()[0]
    pairs = next(constraint_sets(data, 1))[0].closed
    replayed = fit_rma(data.points, pairs, RmaParameters()).replay.apply(data.points)
    np.testing.assert_allclose(adapted(data.points, pairs, RmaParameters()), replayed, atol=0.01)


def test_every_learned_metric_solves_the_first_simulated_set_and_k_means_does_not():
    scores = eight_algorithms(simulated_sets()[0], 2, 5).scores.mean(axis=0)
    assert scores[0] < 0.7 < 0.9 < scores[2:].min()


def test_validation_prefers_a_useful_metric_to_a_blind_and_a_collapsed_one():
    points, labels = blobs(4, 25, 4, spread=0.1)
    rng = np.random.default_rng(1)
    points[:, 0] = rng.normal(0, 30, len(points))

    def weighing(*weights):
        return lambda *_: Metric((LinearMap(np.zeros(4, np.float32), np.diag(weights).astype(np.float32)),))

    candidates = {"collapsed": weighing(0, 0, 0, 0), "blind": euclidean, "useful": weighing(0, 1, 1, 1)}
    assert validated(candidates, points, PairPool.of(labels).draw(30, 0, rng).stated, rng) == "useful"


def test_pairs_improve_retrieval():
    results = more_pairs(Database("blobs", *blobs(4, 50, 6)), methods(1)["RMA"][""], 1)
    none, some, most = (results[f"{count} pairs"].means()["map"] for count in (0, 100, 200))
    assert none < some < most


def test_unbalanced_subset_has_the_papers_size():
    subset = Database("blobs", *blobs(10, 100, 2)).unbalanced()
    sizes = Counter(subset.labels.tolist()).values()
    assert (sum(sizes), min(sizes), max(sizes)) == (546, 24, 100)


def test_the_command_runs_every_experiment(tmp_path, monkeypatch, capsys):
    (tmp_path / "uci").mkdir()
    (tmp_path / "corel1k").mkdir()
    table = np.column_stack(blobs(2, 10, 2))
    for _, file in UCI_FILES:
        np.savetxt(tmp_path / "uci" / f"{file}.csv", table, delimiter=",", header="x,y,class", comments="")
    monkeypatch.setattr(Database, "read", lambda *_: Database("blobs", *blobs(10, 25, 3)))
    monkeypatch.setattr(rma_paper, "QUICK", replace(rma_paper.QUICK, boosting_rounds=1, candidates=1))
    monkeypatch.setattr(bed_paper, "run", lambda data, out, quick: {"quick": quick})
    out = tmp_path / "out"
    main([str(tmp_path), "--out", str(out), "--quick", "--constraint-sets", "2", "--starts", "1"])

    figures = json.loads((out / "rma.json").read_text())
    assert np.shape(list(figures["clustering"]["rand_index"].values())) == (12, 2, 8)
    assert figures["retrieval"]["retrieval"].keys() == methods(1).keys()
    assert json.loads((out / "bed.json").read_text()) == {"quick": True}
    assert "| diabetes | 6 + 6 |" in capsys.readouterr().out
    plots = list(out.glob("rma-*.png"))
    assert len(plots) == 6
    for plot in plots:
        with Image.open(plot) as picture:
            assert len(picture.getcolors()) > 10


@pytest.mark.parametrize(
    ("extra", "message"), [([], "wdbc.csv"), (["--constraint-sets", "1"], "at least 2, for the t-tests")]
)
def test_the_command_names_what_is_wrong(tmp_path, capsys, extra, message):
    with pytest.raises(SystemExit):
        main([str(tmp_path), "--out", str(tmp_path), *extra])
    assert message in capsys.readouterr().err
