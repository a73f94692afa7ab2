"""What every entry of LEARNERS promises."""

import json
from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.evidence import Block, GradedPair, Judgement
from likewise.learning.learners.registry import LEARNERS, learn
from likewise.learning.metric.metric import Metric
from likewise.learning.scores import average_precision

BRIEF = {"distboost": {"rounds": 8}}
SPREAD = np.random.default_rng(2).normal(size=(8, 6))
DEGENERATE = {
    "no images": (SPREAD[:0], [], []),
    "one image": (SPREAD[:1], [Judgement(0, (0,), ())], []),
    "two images": (SPREAD[:2], [Judgement(0, (1,), ())], []),
    "identical and similar": (np.ones((2, 6)), [Judgement(0, (1,), ())], []),
    "identical and dissimilar": (np.ones((2, 6)), [Judgement(0, (), (1,))], []),
    "duplicates among others": (np.vstack([SPREAD, SPREAD]), [Judgement(0, (8, 1), (2, 10))], []),
    "near-duplicates apart": (np.vstack([SPREAD, SPREAD + 1e-6]), [Judgement(0, (1,), (8,))], []),
    "constant columns": (SPREAD * [1, 0, 0, 1, 0, 0], [Judgement(0, (1, 2), (3,))], []),
    "only relevant": (SPREAD, [Judgement(0, (1, 2, 3, 4, 5, 6, 7), ())], []),
    "only irrelevant": (SPREAD, [Judgement(0, (), (1, 2))], []),
    "marked both ways": (SPREAD, [Judgement(0, (1,), ()), Judgement(1, (), (0,))], []),
    "contradictory chain": (SPREAD, [Judgement(0, (1,), (2,)), Judgement(1, (2,), ())], []),
    "only graded": (SPREAD, [], [GradedPair(0, 1, 0.8), GradedPair(2, 3, 0.1)]),
}


@pytest.fixture(scope="module", params=LEARNERS)
def learner(request):
    return request.param


@pytest.fixture(scope="module")
def learned(learner, evidence):
    """The outcome, and the progress that was reported."""
    shares = []
    return learn(learner, evidence, BRIEF.get(learner), progress=shares.append), shares


@pytest.fixture(scope="module")
def metric(learned):
    return learned[0].metric


def distance_table(metric, points):
    vectors = metric.embed(points)
    return np.array([metric.distances(vector, vectors) for vector in vectors])


def assert_sound(table):
    assert table.dtype == np.float32
    assert np.isfinite(table).all() and (table >= 0).all() and table.max() > table.min()
    np.testing.assert_array_equal(table, table.T)
    np.testing.assert_array_equal(table.diagonal(), table.min(axis=1))


def test_distances_are_finite_symmetric_and_least_to_oneself(metric, unseen):
    assert_sound(distance_table(metric, unseen[0]))


@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.slow
def test_degenerate_evidence_gives_a_sound_metric(learner, case, evidence_of, unseen):
    outcome = learn(learner, evidence_of(*DEGENERATE[case]), BRIEF.get(learner))
    assert_sound(distance_table(outcome.metric, unseen[0][:12]))


def test_blocks_without_columns_give_equal_distances(learner, evidence_of):
    points = np.zeros((2, 0), np.float32)
    evidence = evidence_of(points, [Judgement(0, (1,), ())], blocks=(Block("empty", 0, 1.0),))
    assert not distance_table(learn(learner, evidence).metric, points).any()


def test_without_feedback_the_recipe_is_euclidean(learner, evidence):
    outcome = learn(learner, replace(evidence, judgements=()))
    assert outcome.recipe == "euclidean" and outcome.metric.is_euclidean


@pytest.mark.slow
def test_the_same_seed_gives_the_same_metric(learner, metric, evidence, unseen):
    again = learn(learner, evidence, BRIEF.get(learner)).metric
    np.testing.assert_array_equal(again.embed(unseen[0]), metric.embed(unseen[0]))


def test_a_stored_metric_measures_the_same(metric, unseen, tmp_path):
    description, arrays = metric.state()
    np.savez(tmp_path / "metric.npz", **arrays)
    with np.load(tmp_path / "metric.npz", allow_pickle=False) as stored:
        restored = Metric.from_state(json.loads(json.dumps(description, allow_nan=False)), stored)
    np.testing.assert_array_equal(distance_table(restored, unseen[0]), distance_table(metric, unseen[0]))


@pytest.mark.slow
def test_a_point_lands_alike_alone_and_in_a_batch(metric, library):
    points = library[0][:30]
    alone = np.vstack([metric.embed(point[None]) for point in points])
    np.testing.assert_allclose(metric.embed(np.tile(points, (70, 1)))[-30:], alone, atol=1e-4)
    assert metric.embed(points[:0]).shape == (0, alone.shape[1])


def test_equal_vectors_tie_exactly(metric, unseen):
    query, other = metric.embed(unseen[0][:2])
    assert len(set(metric.distances(query, np.tile(other, (4099, 1))))) == 1


def test_progress_rises_to_one_and_can_cancel(learner, learned, evidence):
    _, shares = learned
    assert shares == sorted(shares) and shares[-1] == 1

    def cancel(share):
        if share > 0:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        learn(learner, evidence, progress=cancel)


def test_feedback_improves_queries_never_seen(learner, learned, evidence, library, unseen):
    def quality(metric):
        vectors = metric.embed(library[0])
        rankings = [np.argsort(metric.distances(query, vectors)) for query in metric.embed(unseen[0])]
        hits = library[1][np.array(rankings)] == unseen[1][:, None]
        return np.mean([average_precision(row) for row in hits])

    outcome, _ = learned
    assert outcome.recipe == learner or (learner == "auto" and outcome.recipe in LEARNERS)
    gain = quality(outcome.metric) - quality(learn("euclidean", evidence).metric)
    assert gain == 0 if learner == "euclidean" else gain > 0.1


def test_the_euclidean_stand_in_finds_neighbours_of_the_same_class_as_well(metric, library, unseen):
    vectors, queries = metric.embed(library[0]), metric.embed(unseen[0])
    weights = metric.distance.axis_weights(vectors.shape[1])

    def precision(table):
        return (library[1][np.argsort(table, axis=1)[:, :20]] == unseen[1][:, None]).mean()

    standing_in = np.linalg.norm((queries[:, None] - vectors) * weights, axis=2)
    assert precision(standing_in) > precision([metric.distances(q, vectors) for q in queries]) - 0.05
