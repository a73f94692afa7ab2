"""Reads and checks what an evaluation compares."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS, descriptor_named
from likewise.learning.learners.base import NO_LEARNING
from likewise.learning.learners.registry import check_parameters
from likewise.learning.simulation import USERS
from likewise.learning.types import InvalidParameter

_RANGES = {
    "searches": (1, 100_000),
    "rounds": (1, 100),
    "repeats": (1, 100),
    "seed": (0, math.inf),
    "max_images": (10, math.inf),
}


@dataclass(frozen=True)
class Contender:
    name: str  # as in `rma:sigma=0.1`
    learner: str
    parameters: dict[str, object]


@dataclass(frozen=True)
class Plan:
    learners: tuple[Contender, ...]  # the first is no learning
    descriptors: tuple[str, ...]
    searches: int
    rounds: int
    wrong_marks: float
    repeats: int
    seed: int
    max_images: int
    user: str = "careful"

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if type(value := getattr(self, name)) is not int or not low <= value <= high:
                raise InvalidRequest(f"`{name}` must be an int from {low:,} to {high:,}, not {value!r}.")
        if self.user not in USERS:
            raise InvalidRequest(f"There is no simulated user {self.user!r}. Choose from {', '.join(USERS)}.")
        if self.rounds > self.searches:
            raise InvalidRequest(f"Each round needs a search: lower --rounds to {self.searches} or less.")
        if not 0 <= self.wrong_marks <= 1:
            raise InvalidRequest("The share of wrong marks must be from 0 to 1.")


def parse_learners(text: str | Sequence[str]) -> tuple[Contender, ...]:
    """Reads `rca,rma:sigma=0.1:alpha=0`, and puts no learning first."""
    contenders = [_contender(entry) for entry in (NO_LEARNING, *_entries(text, "learner"))]
    return tuple({contender.name: contender for contender in contenders}.values())


def parse_descriptors(text: str | Sequence[str] | None, vectors: Path | None = None) -> tuple[str, ...]:
    """Names the user's `vectors` by their file, and then ours. Any of theirs replace the default."""
    own = [clean(vectors.stem) + (" (yours)" if vectors.stem in DESCRIPTORS else "")] if vectors else []
    if text is None:
        return tuple(own or DEFAULT_DESCRIPTORS)
    return (*own, *dict.fromkeys(descriptor_named(name).name for name in _entries(text, "descriptor")))


def _entries(text: str | Sequence[str], kind: str) -> list[str]:
    given = text.split(",") if isinstance(text, str) else text
    if entries := [entry.strip() for entry in given if entry.strip()]:
        return entries
    raise InvalidRequest(f"Name at least one {kind}.")


def _contender(entry: str) -> Contender:
    learner, *settings = (part.strip() for part in entry.split(":"))
    pairs = [[side.strip() for side in setting.split("=")] for setting in settings]
    if "=" in learner or any(len(pair) != 2 for pair in pairs):
        raise InvalidRequest(f"Cannot read {entry!r}. Write a learner's parameters as rma:sigma=0.1:alpha=0.")
    parameters = {name: _value(value) for name, value in pairs}
    if len(parameters) < len(pairs):
        raise InvalidRequest(f"A parameter is set twice in {entry!r}.")
    try:
        check_parameters(learner, parameters)
    except InvalidParameter as error:
        raise InvalidRequest(f"In {entry!r}: {error}") from None
    return Contender(":".join([learner, *map("=".join, pairs)]), learner, parameters)


def _value(text: str) -> object:
    for read in (json.loads, float):  # JSON has no `.5`
        with suppress(ValueError):
            return read(text)
    return text
