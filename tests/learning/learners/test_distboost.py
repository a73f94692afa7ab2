import numpy as np
import pytest

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.distboost import DistBoostParameters, PairWeights, fit_distboost, pair_margins
from likewise.learning.learners.registry import learn
from likewise.learning.ranking.refinement import refine
from likewise.learning.ranking.tsne import pairwise
from likewise.learning.scores import average_precision

PAIRS = Pairs(np.array([[0, 1], [0, 2], [1, 3]]), np.array([1.0, 0.0, 1.0]))
QUICK = DistBoostParameters(rounds=8, components=3)


@pytest.fixture(scope="module")
def similar_pairs():
    return Pairs.all_graded(np.column_stack([np.arange(30), np.arange(30) + 30]), 1)


@pytest.fixture(scope="module")
def metric(library, similar_pairs):
    return fit_distboost(library[0], similar_pairs, QUICK, np.random.default_rng(0))


def test_a_margin_is_the_signed_product_of_the_largest_posteriors():
    posteriors = np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.4, 0.6]])
    np.testing.assert_allclose(pair_margins(posteriors, PAIRS), [0.72, 0.63, -0.48])


def test_a_round_weighs_pairs_as_the_full_table_would():
    margins, weights = np.array([0.72, 0.63, -0.48]), PairWeights(np.array([2.0, 1.0, 1.0]), 0.5)
    r = (2 * 0.72 + 0.63 - 0.48) / 4 * 3 / 4
    vote = weights.vote(margins)
    assert vote == pytest.approx(np.log((1 + r) / (1 - r)) / 2)
    table = np.full((5, 5), 0.5 * np.exp(-2 * vote))
    a, b = PAIRS.ends.T
    table[a, b] = table[b, a] = weights.labelled * np.exp(-vote * margins)
    found = weights.after(margins, vote, decay=2).of_points(PAIRS, 5)
    np.testing.assert_allclose(found / found.sum(), table.sum(axis=1) / table.sum())


def test_the_distance_is_the_weighted_vote_of_the_rounds(metric, unseen):
    vectors = metric.embed(unseen[0])
    after_outline = vectors[:, metric.distance.outline_columns :]
    points, components, chances = np.split(after_outline, [6, 6 + len(metric.distance.votes)], axis=1)
    np.testing.assert_array_equal(points, unseen[0])
    hypotheses = np.where(components == components[0], 1, -1) * chances * chances[0]
    expected = (1 - hypotheses) / 2 @ metric.distance.votes
    np.testing.assert_allclose(metric.distances(vectors[0], vectors)[1:], expected[1:], atol=1e-4)


def test_similar_pairs_alone_teach(metric, unseen):
    points, classes = unseen

    def purity(table):
        return (classes[np.argsort(table, axis=1)[:, 1:15]] == classes[:, None]).mean()

    plain = np.linalg.norm(points[:, None] - points, axis=2)
    assert purity(pairwise(metric, metric.embed(points))) > purity(plain) + 0.2


def test_a_near_copy_comes_first_even_where_the_rounds_are_in_doubt(metric, library):
    vectors = metric.embed(library[0])
    doubtful = int(vectors[:, -len(metric.distance.votes) :].mean(axis=1).argmin())
    copy = metric.embed(library[0][[doubtful]] + 1e-4)[0]
    assert metric.distances(copy, vectors).argmin() == doubtful


def test_refinement_keeps_what_was_learned(metric, library):
    points, classes = library
    mate = np.flatnonzero(classes == classes[0])[1]

    def precision(used, rows):
        distances = refine(used, rows[:1], rows[[mate]], rows[:0], rows[100:])(rows)
        return average_precision(classes[np.argsort(distances)] == classes[0])

    assert precision(metric, metric.embed(points)) > precision(type(metric)(()), points) + 0.02


def test_the_unit_of_the_points_does_not_matter(metric, library, similar_pairs):
    scaled = fit_distboost(library[0] * 1024, similar_pairs, QUICK, np.random.default_rng(0))
    points = library[0][:20]
    expected = pairwise(metric, metric.embed(points))
    np.testing.assert_allclose(pairwise(scaled, scaled.embed(points * 1024)), expected, atol=1e-5)


def test_nothing_to_learn_gives_none(library):
    rng = np.random.default_rng(0)
    assert fit_distboost(library[0], PAIRS[np.arange(0)], QUICK, rng) is None
    assert fit_distboost(np.ones((5, 2), np.float32), PAIRS, QUICK, rng) is None


def test_the_learner_keeps_to_its_limit_of_points(evidence):
    outcome = learn("distboost", evidence, {"max_points": 20, "rounds": 5, "components": 30})
    assert outcome.recipe == "distboost" and outcome.metric.stages[-1].means.shape[1] <= 20
