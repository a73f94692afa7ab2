"""Our counterparts of the RMA paper's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection

from benchmarks.reproduction.plots import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, panels, save
from benchmarks.reproduction.rma_scores import NEIGHBOURS, RECALLS
from benchmarks.reproduction.rma_sets import ClusteringSet
from likewise.learning.learners.rma import RmaFit
from likewise.learning.types import Doubles

ITERATIONS_SHOWN = (0, 1, 2, 4)


def plot_movement(fits: Sequence[tuple[ClusteringSet, RmaFit]], path: Path) -> None:
    """Figure 2, and then the points after some iterations. The first column joins the similar pairs."""
    columns = len(ITERATIONS_SHOWN) + 1
    figure, axes = panels(len(fits), columns, 2.0, 2.2)
    for row, (data, fit) in enumerate(fits):
        replay, last = fit.replay, len(fit.replay.trajectory)
        reach = 1.1 * float(np.abs(data.points).max())
        for column, shown in enumerate((*ITERATIONS_SHOWN, last)):
            panel, done = axes[row * columns + column], min(shown, last)
            so_far = replace(replay, trajectory=replay.trajectory[:done])
            points = so_far.apply(data.points)
            for label, (colour, marker) in enumerate(((BLUE, "o"), (ORANGE, "^"))):
                x, y = points[data.labels == label].T
                panel.scatter(x, y, s=9, color=colour, marker=marker, linewidths=0)
            if not column:
                lines = list(points[fit.pairs.ends[fit.pairs.similarity == 1]])
                panel.add_collection(LineCollection(lines, colors="#cccccc", linewidths=0.4, zorder=0))
            panel.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect="equal")
            title = f"iteration {done}, λ {fit.ratios[done - 1]:.2f}" if done else data.name
            panel.set_title(title, fontsize=10)
    save(figure, path)


def plot_boxes(scores: Mapping[str, Doubles], path: Path) -> None:
    """Figures 3 and 4, from each set's scores (constraint sets, 8)."""
    figure, axes = panels(-(-len(scores) // 3), 3, 3.3, 2.5)
    families = {"Euclidean": GREY, "Xing diagonal": ORANGE, "Xing full": GREEN, "RMA": BLUE}
    for panel, (name, table) in zip(axes, scores.items(), strict=False):
        drawn = panel.boxplot(
            table, patch_artist=True, medianprops={"color": "black"}, flierprops={"markersize": 2}
        )
        for box, colour in zip(drawn["boxes"], np.repeat(list(families.values()), 2), strict=True):
            box.set(facecolor=colour, edgecolor=colour)
        panel.set_title(name, fontsize=10)
    figure.supylabel("weighted Rand index", fontsize=10)
    title = "odd numbers: k-means; even numbers: constrained k-means"
    figure.legend(drawn["boxes"][::2], families, loc="outside lower center", ncols=4, title=title)
    save(figure, path)


def plot_retrieval(scores: Mapping[str, Mapping[str, Doubles]], title: str, path: Path) -> None:
    """Figures 5, 6 and 8: one curve for each of `scores`. "X, validated" is dashed, in the colour of X."""
    figure, (purity, precision) = panels(1, 2, 5.4, 4.2)
    families = dict.fromkeys(name.partition(",")[0] for name in scores)
    colours = dict(zip(families, cycle((GREY, ORANGE, GREEN, PINK, BLUE, RED, SKY))))
    for name, curves in scores.items():
        family, validated, _ = name.partition(",")
        line = "--" if validated else "-"
        purity.plot(range(1, NEIGHBOURS + 1), curves["purity"], line, color=colours[family], label=name)
        precision.plot(RECALLS, curves["precision"], line, color=colours[family])
    purity.set(xlabel="neighbours", ylabel="cumulative neighbour purity")
    precision.set(xlabel="recall", ylabel="precision")
    figure.suptitle(title, fontsize=11)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    save(figure, path)
