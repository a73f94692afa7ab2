from functools import partial

import numpy as np
import pytest

from benchmarks.labelled_set import load_set
from benchmarks.simulation import quality, simulate
from likewise.learning.learners.registry import learn
from likewise.learning.simulation import User, ranking, unlearned_metric


@pytest.fixture(scope="module")
def demo(demo_folder, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        return load_set(str(demo_folder))


def test_simulated_feedback_improves_unseen_queries(demo):
    before = quality(demo, unlearned_metric(demo))
    first, last = simulate(demo, partial(learn, "rma"), 41, rounds=2)
    assert last.quality.mean_average_precision > before.mean_average_precision + 0.1
    assert len({judgement.query for judgement in last.evidence.judgements}) == 41
    assert len(first.evidence.judgements) == 21


def test_a_user_without_negatives_marks_the_right_results_and_reports_the_page(demo):
    judge = partial(User(marks_negatives=False).judge, demo, 0, rng=np.random.default_rng(0))
    judgement = judge(np.array([100, 1, 101, 2, 102]))
    assert (judgement.relevant, judgement.irrelevant, judgement.shown) == ((1, 2), (), (100, 1, 101, 2, 102))
    assert judge(np.array([100, 101])) is None


def test_the_ranking_is_a_stable_sort():
    distances = np.random.default_rng(0).integers(50, size=500).astype(np.float32) / 7
    np.testing.assert_array_equal(ranking(distances), np.argsort(distances, kind="stable"))
