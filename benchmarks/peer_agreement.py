"""Our Xing and RCA against metric-learn's MMC and RCA, on iris and wine. Exits with 1 if they disagree.

The first run installs metric-learn into an environment of its own.

    python -m benchmarks.peer_agreement [--record tests/benchmarks/peer_metrics.json]
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.datasets import load_iris, load_wine

from benchmarks.peer_environment import peer_python
from benchmarks.tables import print_header, print_row
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.rca import fit_rca
from likewise.learning.learners.xing import XingParameters, fit_xing
from likewise.learning.types import Doubles, Floats, Rows

PAIR_STRIDE = 23
CHUNKLET_SIZE = 5
OBJECTIVE_SLACK = 1e-5  # by which ours may exceed the peer's
# The largest difference of distances in each of the peer's runs. None: the peer stops short of the optimum,
# so only the objectives are compared.
TOLERANCES = {
    "full": None,
    "full, whitened": 0.01,
    "diagonal": None,
    "diagonal, L-BFGS-B": 0.01,
    "rca": 1e-5,
}

PROGRAM = """
import json, sys
import numpy as np
from metric_learn import MMC, RCA
from scipy.optimize import minimize

points, ends, signs, groups = map(np.array, json.load(sys.stdin))
pairs, long = points[ends], {"max_iter": 1000, "tol": 1e-9}
similar = pairs[signs > 0, 0] - pairs[signs > 0, 1]
# The same problem in other coordinates, where MMC's alternating projections converge.
white = np.linalg.inv(np.linalg.cholesky(similar.T @ similar / len(similar))).T

def diagonal_objective(weights):
    spread, slope, _ = MMC()._D_constraint(pairs[signs < 0], weights)
    scatter = np.square(similar).mean(axis=0)
    return scatter @ weights - spread, scatter - slope

start, precise = np.ones(points.shape[1]), {"ftol": 1e-14, "gtol": 1e-10}
best = minimize(diagonal_objective, start, jac=True, bounds=[(1e-12, None)] * len(start), options=precise)
maps = {
    "full": MMC(**long).fit(pairs, signs).components_.T,
    "full, whitened": white @ MMC(**long).fit(pairs @ white, signs).components_.T,
    "diagonal": MMC(diagonal=True, **long).fit(pairs, signs).components_.T,
    "diagonal, L-BFGS-B": np.diag(np.sqrt(best.x)),
    "rca": RCA().fit(points, groups).components_.T,
}
json.dump({name: matrix.tolist() for name, matrix in maps.items()}, sys.stdout)
"""

Maps = Mapping[str, list[list[float]]]


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    points: Floats
    pairs: Pairs
    groups: Rows

    def objective(self, matrix: Doubles) -> float:
        """Xing et al.'s, in means, once the map is scaled to meet their constraint. Lower is better."""
        first, second = (self.points @ matrix)[self.pairs.ends.T]
        lengths, similar = np.linalg.norm(first - second, axis=1), self.pairs.similarity == 1
        return float(np.square(lengths[similar]).mean() / lengths[~similar].mean() ** 2)


@dataclass(frozen=True)
class Comparison:
    """`difference` is between the two lists of all distances, each scaled to a norm of 1."""

    run: str
    difference: float
    objectives: tuple[float, float] | None  # ours, and the peer's

    @property
    def agrees(self) -> bool:
        tolerance = TOLERANCES[self.run]
        as_low = self.objectives is None or self.objectives[0] <= self.objectives[1] * (1 + OBJECTIVE_SLACK)
        return as_low and (tolerance is None or self.difference <= tolerance)


def problems() -> Iterator[Problem]:
    """Standardised tables. Nothing is drawn at random, so that a recording suits every numpy."""
    for name, load in (("iris", load_iris), ("wine", load_wine)):
        table, classes = load(return_X_y=True)
        points = ((table - table.mean(axis=0)) / table.std(axis=0)).astype(np.float32)
        ends = np.column_stack(np.triu_indices(len(points), 1))[::PAIR_STRIDE]
        pairs = Pairs(ends, (classes[ends[:, 0]] == classes[ends[:, 1]]).astype(np.float64))
        place_in_class = np.arange(len(points)) - np.searchsorted(classes, classes)
        chunklet = place_in_class % (np.bincount(classes) // CHUNKLET_SIZE)[classes]
        groups = np.unique(classes * len(points) + chunklet, return_inverse=True)[1]
        yield Problem(name, points, pairs, groups)


def peer_maps(problem: Problem) -> Maps:
    given = problem.points, problem.pairs.ends, np.where(problem.pairs.similarity, 1, -1), problem.groups
    text = json.dumps([array.tolist() for array in given]).encode()
    done = subprocess.run(
        [peer_python(), "-I", "-c", PROGRAM], input=text, stdout=subprocess.PIPE, check=True
    )
    maps: Maps = json.loads(done.stdout)
    return maps


def compare(problem: Problem, peer: Maps) -> Iterator[Comparison]:
    literal = XingParameters(tolerance=1e-6, shrinkage=0)
    fits = {
        "full": fit_xing(problem.points, problem.pairs, literal),
        "diagonal": fit_xing(problem.points, problem.pairs, replace(literal, form="diagonal")),
        "rca": fit_rca(problem.points, problem.groups, shrinkage=0),
    }
    for run in TOLERANCES:
        if (fit := fits[run.partition(",")[0]]) is None:
            raise RuntimeError(f"Nothing was learned for {run!r} on {problem.name}.")
        ours, theirs = fit.matrix.astype(np.float64), np.array(peer[run])
        a, b = (pdist(problem.points @ matrix) for matrix in (ours, theirs))
        difference = float(np.linalg.norm(a / np.linalg.norm(a) - b / np.linalg.norm(b)))
        objectives = None if run == "rca" else (problem.objective(ours), problem.objective(theirs))
        yield Comparison(run, difference, objectives)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", type=Path, metavar="FILE", help="write the peer's maps there, as JSON")
    record = parser.parse_args().record
    print_header("table", "peer's run", "our objective", "peer's", "difference", "tolerance", "passes")
    recorded, agreed = {}, True
    for problem in problems():
        recorded[problem.name] = peer_maps(problem)
        for found in compare(problem, recorded[problem.name]):
            objectives = [f"{value:.6f}" for value in found.objectives] if found.objectives else ["", ""]
            limits = f"{found.difference:.1e}", str(TOLERANCES[found.run] or "none")
            print_row(problem.name, found.run, *objectives, *limits, "yes" if found.agrees else "NO")
            agreed &= found.agrees
    if record:
        record.write_text(json.dumps(recorded) + "\n")
    sys.exit(0 if agreed else 1)


if __name__ == "__main__":
    main()
