"""Runs an evaluation from its source to its report."""

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.drafts import replacing
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.settings import usable_cores
from likewise.app.common.text import clean
from likewise.app.evaluation.dataset import collect, from_folders, from_table
from likewise.app.evaluation.plan import Plan, parse_descriptors, parse_learners
from likewise.app.evaluation.report import render
from likewise.app.evaluation.results import FORMAT, Evaluation, summed_up
from likewise.app.evaluation.run import run_trials

PathLike = str | os.PathLike[str]

_HEAD_BYTES = 200


def evaluate(
    source: PathLike,
    *,
    learners: str | Sequence[str] = "auto,weights,rma,bed,weights+blend",
    descriptors: str | Sequence[str] | None = None,
    vectors: PathLike | None = None,
    searches: int = 100,
    rounds: int = 4,
    user: str = "careful",
    wrong_marks: float = 0,
    repeats: int = 3,
    seed: int = 0,
    max_images: int = 3000,
    label_column: str | None = None,
    file_column: str = "file",
    pictures: PathLike | None = None,
    encoding: str | None = None,
    output: PathLike | None = None,
    on_described: Callable[[int, int], None] = lambda done, total: None,
    on_learned: Callable[[float], None] = lambda fraction: None,
) -> Evaluation:
    """Compares learners on labelled pictures, by simulated feedback. It opens no library.

    `source` is a folder of class folders, or a CSV of files and labels. The other arguments are the flags of
    `likewise evaluate`, and the last two are told the progress. With `output`, it writes the HTML report
    there and the JSON beside it.
    """
    supplied = _path(vectors) if vectors else None
    contenders, names = parse_learners(learners), parse_descriptors(descriptors, supplied)
    plan = Plan(contenders, names, searches, rounds, wrong_marks, repeats, seed, max_images, user)
    source, report = _path(source), _writable(_path(output)) if output else None
    if not source.is_dir():
        folder = _path(pictures) if pictures else None
        listing = from_table(source, label_column, file_column, folder, encoding)
    elif label_column or pictures or encoding or file_column != "file":
        raise InvalidRequest(
            f"The source {clean(str(source))} is a folder, and --label-column, --file-column, --encoding "
            "and --pictures are for a table. Give the CSV file instead."
        )
    else:
        listing = from_folders(source)
    with closing(Analyser(usable_cores())) as analyser:
        collection = collect(listing, plan, analyser, on_described, supplied)
    trials = run_trials(collection, plan, on_learned)
    result = summed_up(clean(source.resolve().name), listing.label_column, plan, collection, trials)
    if report:
        with replacing(report) as page, replacing(report.with_suffix(".json")) as numbers:
            numbers.write(f"{json.dumps(asdict(result), indent=1)}\n".encode())
            page.write(render(result, collection, trials).encode())
    return result


def _path(given: PathLike) -> Path:
    return Path(given).expanduser()


def _writable(report: Path) -> Path:
    """Returns the report's path, once it is sure that the report and its JSON can be written."""
    if report.suffix.lower() not in (".html", ".htm"):
        raise InvalidRequest(f"The report's name must end in .html, unlike {clean(str(report))}.")
    for path in (report, report.with_suffix(".json")):
        try:
            if not path.exists():
                tempfile.TemporaryFile(dir=path.parent).close()
                continue
            with path.open("r+b") as file:
                head = file.read(_HEAD_BYTES)
        except OSError as error:
            raise InvalidRequest(f"Cannot write {clean(str(path))}: {error.strerror}.") from error
        if head and f'"{FORMAT}"'.encode() not in head:
            raise InvalidRequest(
                f"The file {clean(str(path))} is no earlier evaluation, so it is not overwritten. "
                "Choose another --output."
            )
    return report
