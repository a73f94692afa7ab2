"""How commands print results, show progress and open the files that the user names."""

import json
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from tqdm import tqdm

from likewise.app.common.drafts import replacing
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean
from likewise.storage.errors import StorageError

if TYPE_CHECKING:
    from likewise.app.jobs.queue import Jobs
    from likewise.app.jobs.schemas import IndexState, TaskState

_REFRESH_SECONDS = 0.5
_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"


def print_json(result: object) -> None:
    """Prints dataclasses and pydantic models as objects."""
    print(json.dumps(result, default=lambda one: one.isoformat() if isinstance(one, date) else vars(one)))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [list(headings), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


@contextmanager
def users_file(path: Path, mode: Literal["rb", "wb"]) -> Iterator[BinaryIO]:
    """Opens a file that the user named. It overwrites only what looks like an export."""
    # `neighbours cat.jpg` is an easy slip beside `search cat.jpg`.
    if mode == "wb" and path.is_file() and path.suffix.lower() not in (".csv", ".json", ".jsonl"):
        raise InvalidRequest(f"{clean(str(path))} exists and is no earlier export, so it is not overwritten.")
    if mode == "wb":
        with replacing(path) as draft:
            yield draft
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidRequest(f"Cannot read {clean(str(path))}: {error.strerror}.") from error
    with file:
        yield file


@contextmanager
def counting(title: str, unit: str) -> Iterator[Callable[[int, int], None]]:
    """Shows a bar, and yields the function that reports how many are done, and of how many."""
    with tqdm(desc=title, unit=f" {unit}", disable=None, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


@contextmanager
def fraction_of(title: str) -> Iterator[Callable[[float], None]]:
    """Shows a bar from the first report on, so that it can follow another within one call."""
    layout = _LAYOUT + ", {remaining} left"
    with tqdm(desc=title, total=1.0, bar_format=layout, delay=0.001, disable=None, leave=False) as bar:

        def show(fraction: float) -> None:
            bar.update(fraction - bar.n)

        yield show


@contextmanager
def showing_tasks(jobs: "Jobs") -> Iterator[None]:
    """Shows a bar for the background work that a command waits for, as the page does."""
    over = threading.Event()

    def moving() -> "TaskState | None":
        with suppress(StorageError):  # The command itself reports that.
            if not over.wait(_REFRESH_SECONDS):
                return next((one for one in jobs.states() if one.stage in ("running", "downloading")), None)
        return None

    def follow() -> None:
        """A bar lasts only as long as its work, so that it stays out of the way of other bars and output."""
        while sys.stderr.isatty() and not over.is_set():
            if state := moving():
                with tqdm(desc=state.title, total=1.0, bar_format=_LAYOUT, leave=False) as bar:
                    while state:
                        left = tqdm.format_interval(state.seconds_left or 0)
                        bar.bar_format = f"{_LAYOUT}, {left} left" if state.seconds_left else _LAYOUT
                        bar.desc, bar.n = state.title, state.done / max(state.total, 1)
                        bar.refresh()
                        state = moving()

    follower = threading.Thread(target=follow, name="progress")
    follower.start()
    try:
        yield
    finally:
        over.set()
        follower.join()


def print_index(name: str, state: "IndexState", *, as_json: bool) -> None:
    holds = f"holds {state.done:,} of {state.total:,} images" if state.enabled else "is off"
    print_json(state) if as_json else print(f"The index of {name} {holds}.")
