"""metric-learn's ITML as a learner, on the vectors and pairs that ours get."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.peer_environment import peer_python
from likewise.learning.constraints.groups import implied_pairs, transitive_closure
from likewise.learning.constraints.pairs import stated_pairs
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import Outcome
from likewise.learning.learners.registry import learn
from likewise.learning.metric.linear import LinearMap
from likewise.learning.metric.metric import Metric

# The best of eight settings tried on Corel-1k and Flowers-17.
PAIRS_OF_A_KIND = 2500
MAX_SWEEPS = 30
GAMMA = 0.3

PROGRAM = """
import sys, time
import numpy as np
from metric_learn import ITML

given = np.load(sys.argv[1])
itml = ITML(gamma=float(given["gamma"]), max_iter=int(given["sweeps"]), random_state=0)
started = time.process_time()
itml.fit(given["pairs"], given["signs"], bounds=given["bounds"])
np.savez(sys.argv[2], matrix=itml.components_.T, seconds=time.process_time() - started)
"""


@dataclass
class ItmlPeer:
    python: Path = field(default_factory=peer_python)
    fit_seconds: float = 0.0  # CPU time of the last fit, without starting its process

    def fit(self, evidence: Evidence) -> Outcome:
        base = learn("euclidean", evidence).metric
        vectors = base.embed(evidence.points).astype(np.float64)
        stated = stated_pairs(evidence)
        groups = transitive_closure(len(vectors), stated)
        rng = np.random.default_rng(0)
        pairs = implied_pairs(groups, stated, PAIRS_OF_A_KIND, PAIRS_OF_A_KIND, rng)
        # ITML divides by a pair's distance, so it cannot take copies of one image.
        pairs = pairs[(vectors[pairs.ends[:, 0]] != vectors[pairs.ends[:, 1]]).any(axis=1)]
        # metric-learn compares its bounds with squared distances, but takes its defaults from plain ones.
        a, b = vectors[rng.integers(len(vectors), size=(2, 10_000))]
        bounds = np.percentile(np.square(a - b).sum(axis=1), [5, 95])
        signs = np.where(pairs.similarity > 0.5, 1, -1)
        with tempfile.TemporaryDirectory() as scratch:
            given, fitted = Path(scratch, "given.npz"), Path(scratch, "fitted.npz")
            ends = vectors[pairs.ends]
            np.savez(given, pairs=ends, signs=signs, bounds=bounds, gamma=GAMMA, sweeps=MAX_SWEEPS)
            subprocess.run([self.python, "-I", "-c", PROGRAM, given, fitted], check=True)
            with np.load(fitted) as result:
                matrix, self.fit_seconds = result["matrix"].astype(np.float32), float(result["seconds"])
        stage = LinearMap(np.zeros(len(matrix), np.float32), matrix)
        return Outcome(Metric((*base.stages, stage)), "itml", f"ITML learned from {pairs.summary()}.")
