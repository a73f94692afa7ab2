"""The experiments of Emrich et al., "Similarity Estimation using Bayes Ensembles"."""

from pathlib import Path

import numpy as np

from benchmarks.descriptions import pictures_in_class_folders, raw_vectors
from benchmarks.reproduction.bed_classification import classify, print_accuracies
from benchmarks.reproduction.bed_methods import Labelled, compared_methods
from benchmarks.reproduction.bed_plots import plot_accuracies, plot_curves
from benchmarks.reproduction.bed_premises import difference_shapes, outlier_accuracies, print_figures
from benchmarks.reproduction.bed_retrieval import NEIGHBOURS, components, print_precisions, retrieve
from benchmarks.reproduction.uci import read_table
from likewise.learning.types import Rows

DESCRIPTORS = ("histogram", "facet", "haralick")
PLOTTED = ("Euclidean", "RCA", "Fisherfaces", "BED", "BED default")
CLASSIFICATION_FOLDS, RETRIEVAL_FOLDS = 10, 5
QUICK_FOLDS, QUICK_CLASSES, QUICK_CLASS_SIZE = 2, 4, 16


def run(data: Path, out: Path, quick: bool) -> dict[str, object]:
    """Read `data`/uci and `data`/flowers17. A quick run only shows that everything works."""
    tables, flowers = _tables(data / "uci", quick), _descriptions(data / "flowers17", quick)
    out.mkdir(parents=True, exist_ok=True)

    classification = classify(tables, QUICK_FOLDS if quick else CLASSIFICATION_FOLDS)
    print_accuracies(classification)
    plot_accuracies(classification, PLOTTED, out / "bed-classification.png")

    retrieval = retrieve(flowers, QUICK_FOLDS if quick else RETRIEVAL_FOLDS)
    parts = ("Euclidean", *components())
    print_precisions("mAP on Flowers-17", retrieval, list(compared_methods(NEIGHBOURS)))
    print_precisions("mAP of BED's components on Flowers-17", retrieval, parts)
    plot_curves(retrieval, PLOTTED, out / "bed-retrieval.png")
    plot_curves(retrieval, parts, out / "bed-components.png")

    shapes = {name: difference_shapes(labelled) for name, labelled in (tables | flowers).items()}
    print_figures("Differences of similar pairs, column by column", "data", shapes)
    outliers = outlier_accuracies(tables)
    print_figures("Mean 1-NN accuracy over the standardised tables", "method", outliers)
    return {"classification": classification, "retrieval": retrieval, "shapes": shapes, "outliers": outliers}


def _tables(folder: Path, quick: bool) -> dict[str, Labelled]:
    tables = {path.stem: Labelled(*read_table(path)) for path in sorted(folder.glob("*.csv"))}
    if not tables:
        raise SystemExit(f"{folder} holds no CSV tables.")
    return {name: table[_rows(table.classes, quick)] for name, table in tables.items()}


def _descriptions(folder: Path, quick: bool) -> dict[str, Labelled]:
    paths = pictures_in_class_folders(folder)
    names, classes = np.unique([path.parent.name for path in paths], return_inverse=True)
    if len(names) < 2:
        raise SystemExit(f"{folder} holds fewer than two class folders with pictures.")
    rows = _rows(classes, quick)
    return {
        name: Labelled(raw_vectors([paths[n] for n in rows], name), classes[rows]) for name in DESCRIPTORS
    }


def _rows(classes: Rows, quick: bool) -> Rows:
    if not quick:
        return np.arange(len(classes))
    return np.hstack([np.flatnonzero(classes == label)[:QUICK_CLASS_SIZE] for label in range(QUICK_CLASSES)])
