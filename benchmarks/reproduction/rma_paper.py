"""Every experiment of the RMA paper."""

from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.reproduction import rma_tables as tables
from benchmarks.reproduction.rma_clustering import constraint_sets, eight_algorithms, variant_scores
from benchmarks.reproduction.rma_plots import plot_boxes, plot_movement, plot_retrieval
from benchmarks.reproduction.rma_retrieval import Database, compare_methods, more_pairs
from benchmarks.reproduction.rma_retrievers import methods
from benchmarks.reproduction.rma_sets import UCI_FILES, simulated_sets, uci_sets
from likewise.learning.learners.rma import RmaParameters, fit_rma

IMAGES = "corel1k"


@dataclass(frozen=True)
class Effort:
    """The defaults are the paper's. The variants are our addition, and run on the first constraint sets."""

    constraint_sets: int = 100
    starts: int = 20
    variant_sets: int = 5
    draws: int = 5
    boosting_rounds: int = 50
    images_per_class: int | None = None
    candidates: int | None = None  # settings that each retrieval method may choose from; None allows all


QUICK = Effort(
    constraint_sets=2, starts=2, variant_sets=1, draws=2, boosting_rounds=2, images_per_class=30, candidates=2
)


def missing_data(data: Path) -> list[Path]:
    needed = [data / IMAGES, *(data / "uci" / f"{file}.csv" for _, file in UCI_FILES)]
    return [path for path in needed if not path.exists()]


def run(data: Path, out: Path, effort: Effort) -> dict[str, object]:
    print(
        f"\n## RMA\n\n{effort.constraint_sets} constraint sets, {effort.starts} starts, {effort.draws} draws."
    )
    clustering = run_clustering(data / "uci", out, effort)
    retrieval = run_retrieval(Database.read(data / IMAGES, effort.images_per_class), out, effort)
    return {"effort": asdict(effort), "clustering": clustering, "retrieval": retrieval}


def run_clustering(uci: Path, out: Path, effort: Effort) -> dict[str, object]:
    simulated, real = simulated_sets(), uci_sets(uci)
    first_fits = [
        (data, fit)
        for data in simulated
        for constraints, _ in constraint_sets(data, 1)
        if (fit := fit_rma(data.points, constraints.closed, RmaParameters()))
    ]
    plot_movement(first_fits, out / "rma-movement.png")
    sets = simulated + real
    results = {data.name: eight_algorithms(data, effort.constraint_sets, effort.starts) for data in sets}
    for kind, members in (("simulated", simulated), ("uci", real)):
        plot_boxes({data.name: results[data.name].scores for data in members}, out / f"rma-{kind}.png")
    return {
        "rand_index": tables.rand_indices(results),
        "tests": tables.tests_against_rma(results),
        "table_2": tables.table_2(results),
        "seconds": tables.efficiency(results),
        "variants": tables.variants(
            {data.name: variant_scores(data, effort.variant_sets, effort.starts) for data in sets}
        ),
    }


def run_retrieval(whole: Database, out: Path, effort: Effort) -> dict[str, object]:
    compared = {
        name: dict(islice(candidates.items(), effort.candidates))
        for name, candidates in methods(effort.boosting_rounds).items()
    }
    unbalanced, small = whole.unbalanced(), whole.four_classes()
    experiments = (
        ("retrieval", whole, partial(compare_methods, methods=compared)),
        ("unbalanced", unbalanced, partial(compare_methods, methods=compared)),
        ("more-pairs", small, partial(more_pairs, fit=compared["RMA"][""])),
    )
    figures: dict[str, object] = {}
    for key, database, experiment in experiments:
        title = f"{database.name}: {len(database.labels):,} images"
        results = experiment(database, draws=effort.draws)
        plot_retrieval(
            {name: result.means() for name, result in results.items()}, title, out / f"rma-{key}.png"
        )
        figures[key] = tables.retrieval(title, results)
    return figures
