from itertools import combinations, product

import numpy as np
import pytest

from likewise.learning.constraints.groups import implied_pairs, transitive_closure
from likewise.learning.constraints.pairs import Pairs, stated_pairs
from likewise.learning.evidence import GradedPair, Judgement


def listed(pairs):
    return sorted((*sorted(ends), y) for ends, y in zip(pairs.ends.tolist(), pairs.similarity, strict=True))


@pytest.fixture
def close(evidence_of):
    def closed(judgements, pairs=()):
        stated = stated_pairs(evidence_of(np.zeros((12, 6)), judgements, pairs))
        return listed(implied_pairs(transitive_closure(12, stated), stated, 99, 99, np.random.default_rng(0)))

    return closed


def test_chains_close_and_one_negative_opposes_both_groups(close):
    found = close([Judgement(0, (1, 2), ()), Judgement(3, (2,), (4,)), Judgement(5, (4, 6, 7, 8), ())])
    left, right = range(4), range(4, 9)
    similar = [(*ends, 1) for group in (left, right) for ends in combinations(group, 2)]
    assert found == sorted(similar + [(*ends, 0) for ends in product(left, right)])


def test_a_negative_inside_a_group_is_overruled(close):
    assert close([Judgement(0, (1,), (2,)), Judgement(1, (2,), ())]) == [(0, 1, 1), (0, 2, 1), (1, 2, 1)]


def test_a_pair_marked_both_ways_takes_the_mean_and_joins_nothing(close):
    assert close([Judgement(0, (1, 2), ()), Judgement(1, (), (0,))]) == [(0, 1, 0.5), (0, 2, 1)]


def test_a_grade_stands_against_the_closure(close):
    found = close([Judgement(0, (0, 1, 2), ())], [GradedPair(2, 1, 0.7)])
    assert found == [(0, 1, 1), (0, 2, 1), (1, 2, 0.7)]


def test_huge_groups_are_sampled_without_repeats_or_crowding_out():
    groups = np.repeat([0, 1], [200_000, 20_000])
    stated = Pairs.all_graded(np.array([[0, 200_000]]), 0)
    pairs = implied_pairs(groups, stated, 1100, 300, np.random.default_rng(0))
    sides = groups[pairs.ends]
    assert len(set(listed(pairs))) == 1400 and pairs.similarity.sum() == 1100
    np.testing.assert_array_equal(sides[:, 0] == sides[:, 1], pairs.similarity == 1)
    assert 70 < sides.all(axis=1).sum() < 130
