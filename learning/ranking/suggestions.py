"""Which images are most worth judging next: those whose results would show what no mark has touched."""

import numpy as np

from likewise.learning.metric.metric import Metric
from likewise.learning.types import Floats, Rows

_PAGE = 20
_MOST_CANDIDATES = 1000
_QUERY_WEIGHT = 8  # the query takes part in every pair of its search, so it counts as several results


def suggest(metric: Metric, vectors: Floats, times_judged: Rows, count: int) -> Rows:
    """Pick rows of `vectors` to judge, best first. Each is chosen as if those before it had been judged."""
    shuffled = np.random.default_rng(int(times_judged.sum())).permutation(len(vectors))
    candidates = shuffled[: max(count, _MOST_CANDIDATES)]
    if not len(candidates):
        return candidates
    page = min(_PAGE + 1, len(vectors))
    results = np.array(
        [np.argpartition(metric.distances(vectors[c], vectors), page - 1)[:page] for c in candidates]
    )
    seen, taken, chosen = times_judged.astype(np.float64), np.zeros(len(candidates)), []
    for _ in range(min(count, len(candidates))):
        novelty = 1 / (1 + seen) ** 2
        best = int(np.argmax(novelty[results].sum(axis=1) + _QUERY_WEIGHT * novelty[candidates] + taken))
        chosen.append(best)
        seen[results[best]] += 1
        taken[best] = -np.inf
    return candidates[chosen]
