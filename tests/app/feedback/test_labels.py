import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from likewise.app.feedback.labels import MOST_IMAGES, pairs_of, sample_groups


def groups_of(sizes):
    ends = np.cumsum(sizes).tolist()
    return [range(end - size, end) for end, size in zip(ends, sizes, strict=True)]


@pytest.mark.parametrize("sizes", [[1], [2, 1], [50_000, 30, 5], [6] * 5_000])
def test_the_pairs_are_few_and_connect_each_label(sizes):
    groups = sample_groups(groups_of(sizes))
    pairs, count = pairs_of(groups), sum(map(len, groups))
    assert count == min(sum(sizes), MOST_IMAGES)
    assert len(pairs) <= 5 * count
    a, b = np.array([ends for ends, grade in pairs.items() if grade], int).reshape(-1, 2).T
    _, component = connected_components(
        coo_matrix((np.ones(len(a)), (a, b)), (sum(sizes),) * 2), directed=False
    )
    assert all(len(set(component[group])) == 1 for group in groups)
    assert len({component[group[0]] for group in groups}) == len(groups)


def test_small_labels_stay_whole_beside_a_huge_one():
    assert sorted(map(len, sample_groups(groups_of([50_000, 30, 5])))) == [5, 30, MOST_IMAGES - 35]
