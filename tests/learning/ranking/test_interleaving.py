import random

import numpy as np
import pytest

from likewise.learning.ranking.interleaving import (
    BOTH,
    FIRST,
    SECOND,
    outcome,
    preference_interval,
    team_draft,
    winner,
)


def test_the_sides_pick_in_turn_and_share_what_both_want_next():
    drafted = team_draft("abcde", "adbxy", 5, lambda: False)
    assert drafted == [("a", BOTH), ("d", SECOND), ("b", FIRST), ("x", SECOND), ("c", FIRST)]
    assert team_draft("ab", "", 5, lambda: True) == [("a", BOTH), ("b", BOTH)]
    assert team_draft("aB", "Ab", 5, lambda: True, str.lower) == [("a", BOTH), ("B", BOTH)]


@pytest.mark.slow
def test_equally_good_rankings_have_a_winner_in_at_most_1_run_of_20_however_often_it_is_asked():
    def run(chance):
        wins = losses = 0
        for _ in range(1000):
            first, second = (sorted(range(16), key=lambda item: item + chance.gauss(0, 3)) for _ in "12")
            page = enumerate(team_draft(first, second, 8, lambda: chance.random() < 0.5), 1)
            side = outcome(
                s for n, (item, s) in page if chance.random() < n**-0.6 * (0.6 if item < 5 else 0.04)
            )
            wins, losses = wins + (side == FIRST), losses + (side == SECOND)
            if winner(wins, losses):
                return True
        assert wins + losses > 300
        return False

    assert sum(run(random.Random(seed)) for seed in range(20)) <= 1


def test_the_interval_holds_the_true_share_at_every_look_and_comes_to_exclude_a_half():
    wins = np.cumsum(np.random.default_rng(0).random(1000) < 0.6).tolist()
    intervals = [preference_interval(won, n - won) for n, won in enumerate(wins, 1)]
    assert all(low <= 0.6 <= high for low, high in intervals)
    assert intervals[-1][0] > 0.5 and winner(wins[-1], 1000 - wins[-1]) == FIRST
    assert preference_interval(0, 0) == (0, 1) and winner(0, 0) == winner(5, 0) == BOTH
