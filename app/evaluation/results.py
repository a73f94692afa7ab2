"""Sums up an evaluation's trials as figures and a verdict."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from likewise.app.common.text import counted, listed
from likewise.app.evaluation.dataset import Collection, LeftOut, Reason
from likewise.app.evaluation.plan import Plan
from likewise.app.evaluation.run import Trials
from likewise.learning.learners.base import NO_LEARNING
from likewise.learning.simulation import RECALLS, margin
from likewise.learning.types import Doubles

FORMAT = "likewise-evaluation"
LEAST_DIFFERENCE = 0.01  # of mAP: below it nobody sees a change, however steady it is

REASONS: dict[Reason, str] = {
    "missing": "missing",
    "unreadable": "unreadable",
    "unlabelled": "without a label",
    "conflicting": "with conflicting labels",
    "copy": "repeating another",
}
_SUITS = "Of the learners compared, {} suits these pictures best"
_FEW_QUERIES = 30
_WIDE_MARGIN = 0.05  # of mAP: a gain that anyone would notice could hide in it


@dataclass(frozen=True)
class Difference:
    """A difference of mAP. Its 95% interval is `mean` ± `margin`."""

    mean: float
    margin: float
    clear: bool

    def __str__(self) -> str:
        return f"{round(self.mean, 3) + 0.0:+.3f} ± {self.margin:.3f}"


@dataclass(frozen=True)
class LearnerFigures:
    name: str
    map: float
    map_by_repeat: list[float]
    gain: Difference
    behind_best: Difference
    over_chance: Difference
    precision_at_20: float
    map_by_round: list[float]
    precision_by_recall: list[float]
    neighbour_purity: list[float]
    map_by_class: dict[str, float]
    recipes: list[str]
    fit_seconds: float

    @property
    def standing(self) -> str:
        """Says how it compares with no learning, unless it is that."""
        if self.name == NO_LEARNING:
            return ""
        return "within noise" if not self.gain.clear else "better" if self.gain.mean > 0 else "worse"


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The results of an evaluation. It has the fields of the report's JSON, a `verdict` and `cautions`."""

    format: str = FORMAT
    version: int = 1
    likewise: str
    feedback: str = "simulated"
    source: str
    label_column: str | None
    settings: Plan
    images: int
    not_sampled: int
    classes: dict[str, int]
    queries_by_repeat: list[int]
    searches_by_round: list[int]
    recalls: tuple[float, ...] = RECALLS
    learners: list[LearnerFigures]  # the best first
    failed: dict[str, str]
    left_out: list[LeftOut]

    @property
    def unlearned(self) -> LearnerFigures:
        return next(learner for learner in self.learners if learner.name == NO_LEARNING)

    @property
    def verdict(self) -> list[str]:
        """Says which learner suits the pictures. The first sentence stands alone."""
        best, unlearned = self.learners[0], self.unlearned
        learners = [learner for learner in self.learners if learner is not unlearned]
        better, worse = ([one for one in learners if one.standing == word] for word in ("better", "worse"))
        tied = [one for one in learners if not one.behind_best.clear]
        # `auto` that ended with the winner in every repeat is no rival to it.
        rivals = [one for one in tied if not any(_chose(one, other) for other in tied)]
        if not learners:
            return [f"No learner was measured. Without learning, mAP is {unlearned.map:.3f}."]
        if not better and _undecided(self.learners):
            lines = ["This run is too noisy to tell whether learning helps on these pictures."]
        elif not better:
            lines = ["No learner did clearly better than no learning on these pictures."]
        elif len(tied) == 1 and best in better:
            lines = [f"{_SUITS.format(best.name)}."]
        elif len(rivals) == 1 and rivals[0] in better and len(tied) > 1:
            choosers = _names(one for one in tied if one not in rivals)
            lines = [f"{_SUITS.format(rivals[0].name)}, and {choosers} chose it."]
        elif len(tied) > 1:
            lines = [f"Learning helps, and the lead is too close to call between {_names(tied)}."]
        else:
            lines = [f"Learning helps: {_names(better)} did clearly better than no learning."]
        top, searches = learners[0], self.settings.searches
        doubt = "" if top.gain.clear else ", which is no clear difference"
        lines.append(
            f"After {searches:,} simulated search{'es' if searches > 1 else ''}, {top.name} reaches a mean "
            f"average precision (mAP) of {top.map:.3f}, against {unlearned.map:.3f} without learning: "
            f"{top.gain}{doubt}. Of its first 20 results {20 * top.precision_at_20:.1f} are right, against "
            f"{20 * unlearned.precision_at_20:.1f}."
        )
        if worse:
            lines.append(f"Clearly worse than no learning: {_names(worse)}.")
        return lines

    @property
    def cautions(self) -> list[str]:
        """Says what a reader should know before trusting the verdict."""
        lines = [f"The learner {n} failed, and has no figures. {why}" for n, why in self.failed.items()]
        if not any(one.over_chance.clear and one.over_chance.mean > 0 for one in self.learners):
            lines.append(
                "No method placed the held-out pictures clearly better than chance. There may be too few of "
                "them, or the descriptors do not capture these labels."
            )
        if self.settings.repeats == 1:
            lines.append("With one repeat, the margins leave out the luck of the feedback. Raise --repeats.")
        elif undecided := _undecided(self.learners):
            lines.append(
                f"The margin is too wide to judge {_names(undecided)}. More --repeats, --searches or "
                "pictures narrow it."
            )
        if (queries := sum(self.queries_by_repeat[:5])) < _FEW_QUERIES:
            lines.append(f"With only {counted(queries, 'picture')} to test on, the figures are rough.")
        if self.not_sampled:
            lines.append(
                f"This is a random sample: --max-images left {counted(self.not_sampled, 'file')} unread."
            )
        if reasons := Counter(entry.reason for entry in self.left_out):
            counts = ", ".join(f"{reasons[key]:,} {REASONS[key]}" for key in REASONS if key in reasons)
            lines.append(f"Left out {counted(len(self.left_out), 'file')}: {counts}.")
        if lone := [label for label, size in self.classes.items() if size == 1]:
            lines.append(f"Classes with a single picture give no query ({len(lone):,}): {listed(lone)}.")
        spellings = defaultdict[str, list[str]](list)
        for label in self.classes:
            spellings[_plain(label)].append(label)
        if alike := [" / ".join(labels) for labels in spellings.values() if len(labels) > 1]:
            lines.append(f"These labels look alike, and count as different classes: {listed(alike)}.")
        return lines


def summed_up(
    source: str, label_column: str | None, plan: Plan, pictures: Collection, trials: Trials
) -> Evaluation:
    # A stable sort: no learning comes first, and so wins a tie.
    ranked = sorted(trials.finished, key=lambda name: -_mean(t.by_round[-1] for t in trials.finished[name]))
    sizes = [len(batch) for batch in np.array_split(np.arange(plan.searches), plan.rounds)]
    return Evaluation(
        likewise=version("likewise"),
        source=source,
        label_column=label_column,
        settings=plan,
        images=len(pictures.names),
        not_sampled=pictures.not_sampled,
        classes=dict(sorted(Counter(pictures.labels.tolist()).items())),
        queries_by_repeat=[len(rows) for rows in trials.queries],
        searches_by_round=np.cumsum([0, *sizes]).tolist(),
        learners=[_learner(name, ranked[0], pictures, trials) for name in ranked],
        failed=trials.failed,
        left_out=pictures.left_out,
    )


def title_of(name: str) -> str:
    return f"{name} (no learning)" if name == NO_LEARNING else name


def _learner(name: str, best: str, pictures: Collection, trials: Trials) -> LearnerFigures:
    runs = trials.finished[name]
    labels, classes = np.unique(pictures.labels[np.concatenate(trials.queries)], return_inverse=True)
    precisions = np.concatenate([run.scores.average_precision for run in runs])
    by_class = np.bincount(classes, precisions) / np.bincount(classes)
    lifts = [run.scores.average_precision - run.scores.by_chance for run in runs]
    gain, over_chance = _between(name, NO_LEARNING, trials), _difference(lifts, trials)
    # Memorising the library raises mAP even on random labels, and is no win.
    if gain.mean > 0 and not (over_chance.clear and over_chance.mean > 0):
        gain = replace(gain, clear=False)
    return LearnerFigures(
        name=name,
        map=_mean(run.by_round[-1] for run in runs),
        map_by_repeat=[round(run.by_round[-1], 4) for run in runs],
        gain=gain,
        behind_best=_between(best, name, trials),
        over_chance=over_chance,
        precision_at_20=_mean(run.scores.precision_at_20.mean() for run in runs),
        map_by_round=_mean(run.by_round for run in runs),
        precision_by_recall=_mean(run.scores.precision_by_recall.mean(axis=0) for run in runs),
        neighbour_purity=_mean(run.scores.neighbour_purity.mean(axis=0) for run in runs),
        map_by_class=dict(zip(labels.tolist(), by_class.round(4).tolist(), strict=True)),
        recipes=[run.recipe for run in runs],
        fit_seconds=_mean(run.fit_seconds for run in runs),
    )


def _between(name: str, other: str, trials: Trials) -> Difference:
    pairs = zip(trials.finished[name], trials.finished[other], strict=True)
    return _difference([a.scores.average_precision - b.scores.average_precision for a, b in pairs], trials)


def _difference(differences: list[Doubles], trials: Trials) -> Difference:
    mean, noise = _mean(some.mean() for some in differences), round(margin(differences, trials.queries), 4)
    return Difference(mean, noise, abs(mean) > max(noise, LEAST_DIFFERENCE))


def _mean(values: Iterable[float | Doubles | list[float]]) -> Any:
    """Averages numbers or curves, as plain rounded numbers."""
    return np.mean(np.array(list(values)), axis=0).round(4).tolist()


def _chose(learner: LearnerFigures, other: LearnerFigures) -> bool:
    return learner.name.partition(":")[0] == "auto" != other.name and set(learner.recipes) == {other.name}


def _undecided(learners: list[LearnerFigures]) -> list[LearnerFigures]:
    """Finds the learners whose lack of a clear difference is no evidence that there is none."""
    return [one for one in learners if one.gain.margin > max(abs(one.gain.mean), _WIDE_MARGIN)]


def _plain(label: str) -> str:
    """Gives one spelling for `Light blue`, `light_blue` and `light blue.`, and for `1` and `1.0`."""
    return re.sub(r"[.,]0*$|[ _]|(?<=\w)-", "", unicodedata.normalize("NFKC", label).casefold())


def _names(learners: Iterable[LearnerFigures]) -> str:
    *others, last = (learner.name for learner in learners)
    return f"{', '.join(others)} and {last}" if others else last
