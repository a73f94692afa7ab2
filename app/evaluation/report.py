"""Writes an evaluation as one HTML page."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean, counted
from likewise.app.evaluation.dataset import Collection
from likewise.app.evaluation.examples import example_searches
from likewise.app.evaluation.results import (
    FORMAT,
    REASONS,
    Figures,
    LearnerFigures,
    cautions,
    gain_of,
    standing,
    title_of,
    verdict,
)
from likewise.app.evaluation.run import Trials
from likewise.app.evaluation.svg import Content, line_chart, swatch, table, tag

_MOST_ROWS = 200

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

_HEAD_BYTES = 200
_HABITS = {
    "careful": "marked every one",
    "hurried": "marked three at random",
    "right-only": "marked only the right ones",
    "shopper": "marked none and clicked a few, mostly right ones near the top",
}


def render(figures: Figures, pictures: Collection, trials: Trials) -> str:
    title = f"Learners on {figures.source}" + (f", by {figures.label_column}" if figures.label_column else "")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="generator", content=FORMAT),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("link", rel="icon", href="data:,"),
        tag("title", f"{title} · likewise"),
        tag("style", files("likewise.app.evaluation").joinpath("report.css").read_text(encoding="utf-8")),
    )
    size = _note(f"{figures.images:,} pictures in {len(figures.classes):,} classes")
    body = tag("body", tag("main", tag("h1", title), size, *_sections(figures, pictures, trials)))
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!doctype html>\n{page}\n"


def writable_paths(report: Path) -> tuple[Path, Path]:
    """Returns the paths of the report and its JSON, once it is sure that both can be written."""
    if report.suffix.lower() not in (".html", ".htm"):
        raise InvalidRequest(f"The report's name must end in .html, unlike {clean(str(report))}.")
    paths = report, report.with_suffix(".json")
    for path in paths:
        try:
            if not path.exists():
                tempfile.TemporaryFile(dir=path.parent).close()
            elif not _is_replaceable(path):
                raise InvalidRequest(
                    f"The file {clean(str(path))} is no earlier evaluation, so it is not overwritten. "
                    "Choose another --output."
                )
        except OSError as error:
            raise InvalidRequest(f"Cannot write {clean(str(path))}: {error.strerror}.") from error
    return paths


def _sections(figures: Figures, pictures: Collection, trials: Trials) -> Iterator[Element]:
    plan, (headline, *details) = figures.settings, verdict(figures)
    warnings = [tag("li", line) for line in cautions(figures)]
    yield tag(
        "section",
        tag("h2", headline),
        *(tag("p", line) for line in details),
        *([tag("ul", *warnings)] if warnings else []),
        _note(
            f"The feedback is simulated from the labels. Of the first 20 results of each search, the "
            f"{plan.user} user {_HABITS[plan.user]}, with {plan.wrong_marks * 100:g}% wrong marks. "
            "All figures are for held-out queries, which nothing was fitted to. They search the other "
            "pictures, marked ones included."
        ),
        class_="verdict",
    )
    yield _section(
        "Learners",
        "mAP is 1 when every picture of the query's class comes before all others. The gain is over no "
        "learning, ± the margin of its 95% interval. A gain counts as noise if it lies inside that margin, "
        "if it is 0.01 or less, or if random labels on the queries score about as well.",
        _learner_table(figures),
    )
    yield _section(
        "Curves",
        "Means over the repeats. Higher is better, and a vertical axis need not start at 0.",
        *_curves(figures),
    )
    yield _section(
        "Classes",
        "mAP of each class, with its highest in bold, from the hardest to the easiest for the leading "
        "learner. A small class has few queries, so its figures are rough; a dash means that it had none.",
        _class_table(figures),
    )
    yield _section(
        "Example searches",
        "Held-out queries after the last round of the first repeat. Each is typical of its class without "
        "learning, and the classes run from hard to easy. ✓ marks the query's class, and ✗ another.",
        *example_searches(figures, pictures, trials),
    )
    if figures.left_out:
        yield _section("Files left out", "They are in none of the figures.", *_left_out_tables(figures))
    yield _section(
        "Settings", "The same pictures and settings give the same scores.", _settings_list(figures)
    )


def _learner_table(figures: Figures) -> Element:
    headings = "learner", "mAP", "gain", "verdict", "range of repeats", "precision at 20", "fit (CPU s)"
    rows: list[list[Content]] = [
        [
            _named(figures, one),
            tag("b", f"{one.map:.3f}"),
            "" if one is figures.unlearned else gain_of(one),
            standing(one),
            f"{min(one.map_by_repeat):.3f}–{max(one.map_by_repeat):.3f}",
            f"{one.precision_at_20:.3f}",
            "" if one is figures.unlearned else f"{one.fit_seconds:.2f}",
        ]
        for one in figures.learners
    ]
    applied = (
        tag("p", f"{one.name} ended with {_recipes(one)}.", class_="note")
        for one in figures.learners
        if set(one.recipes) != {one.name.partition(":")[0]}
    )
    return tag("div", table("Learners", headings, rows), *applied)


def _curves(figures: Figures) -> Iterator[Element]:
    styled = {_style(figures, one): one for one in figures.learners}
    by_round = {style: one.map_by_round for style, one in styled.items()}
    by_recall = {style: one.precision_by_recall for style, one in styled.items()}
    purity = {style: one.neighbour_purity for style, one in styled.items()}
    neighbours = range(1, len(figures.unlearned.neighbour_purity) + 1)
    yield tag("ul", *(tag("li", _named(figures, one)) for one in figures.learners), class_="legend")
    yield tag(
        "div",
        _figure(
            "Learning curves",
            "How soon the feedback pays off.",
            line_chart("simulated searches", "mAP", figures.searches_by_round, by_round),
        ),
        _figure(
            "Precision and recall",
            "The share of right results, by the share of the class found so far.",
            line_chart("recall", "precision", figures.recalls, by_recall),
        ),
        _figure(
            "Neighbour purity",
            "The share of right results among the nearest pictures.",
            line_chart("nearest pictures", "purity", neighbours, purity),
        ),
        class_="charts",
    )


def _class_table(figures: Figures) -> Element:
    def row(label: str) -> list[Content]:
        scores = [one.map_by_class.get(label) for one in figures.learners]
        cells = ["–" if score is None else f"{score:.2f}" for score in scores]
        marked = (tag("b", cell) if cell == max(cells) != min(cells) else cell for cell in cells)
        return [label, f"{figures.classes[label]:,}", *marked]

    labels = sorted(figures.classes, key=lambda label: figures.learners[0].map_by_class.get(label, 2))
    headings = "class", "pictures", *(title_of(one.name) for one in figures.learners)
    listing = table("Classes", headings, map(row, labels[:_MOST_ROWS]), "even")
    return tag("div", listing, *_more(len(labels)))


def _left_out_tables(figures: Figures) -> Iterator[Element]:
    for reason, words in REASONS.items():
        if rows := [(entry.file, entry.detail) for entry in figures.left_out if entry.reason == reason]:
            title = f"{counted(len(rows), 'file')} {words}"
            listing = table(title, ("file", "why"), rows[:_MOST_ROWS], "words")
            yield tag("details", tag("summary", title), listing, *_more(len(rows)))


def _settings_list(figures: Figures) -> Element:
    plan = figures.settings
    settings = {
        "source": figures.source,
        "labels": f"the column {figures.label_column}" if figures.label_column else "class folders",
        "learners": ", ".join(contender.name for contender in plan.learners),
        "descriptors": ", ".join(plan.descriptors),
        "simulated searches": f"{plan.searches:,} in {counted(plan.rounds, 'round')}",
        "simulated user": plan.user,
        "wrong marks": f"{plan.wrong_marks * 100:g}%",
        "repeats": f"{plan.repeats}, from seed {plan.seed}",
        "held-out queries": ", ".join(map(str, figures.queries_by_repeat)),
        "most images": f"{plan.max_images:,}",
        "likewise": figures.likewise,
    }
    return tag(
        "dl", *(part for key, value in settings.items() for part in (tag("dt", key), tag("dd", value)))
    )


def _style(figures: Figures, learner: LearnerFigures) -> int:
    return [contender.name for contender in figures.settings.learners].index(learner.name)


def _named(figures: Figures, learner: LearnerFigures) -> Element:
    return tag("span", swatch(_style(figures, learner)), title_of(learner.name), class_="named")


def _recipes(learner: LearnerFigures) -> str:
    counts = Counter(learner.recipes).most_common()
    return ", ".join(f"{title_of(recipe)} in {counted(count, 'repeat')}" for recipe, count in counts)


def _figure(title: str, meaning: str, chart: Element) -> Element:
    return tag("figure", chart, tag("figcaption", tag("b", f"{title}. "), meaning))


def _more(count: int) -> Iterator[Element]:
    if count > _MOST_ROWS:
        yield tag("p", f"The JSON file also has the other {count - _MOST_ROWS:,}.", class_="note")


def _section(title: str, note: str, *contents: Element) -> Element:
    return tag("section", tag("h2", title), _note(note), *contents)


def _note(text: str) -> Element:
    return tag("p", text, class_="note")


def _is_replaceable(path: Path) -> bool:
    with path.open("r+b") as file:
        head = file.read(_HEAD_BYTES)
    return not head or f'"{FORMAT}"'.encode() in head
