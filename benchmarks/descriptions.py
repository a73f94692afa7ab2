"""Raw vectors of a folder's pictures, cached between runs."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from likewise.features.decoding.decode import decode
from likewise.features.descriptors.registry import DESCRIPTORS, NEURAL
from likewise.learning.types import Floats


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "likewise-benchmarks")


def pictures_in_class_folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*/*") if path.is_file())


def seeded_sample(paths: Sequence[Path], size: int | None) -> list[Path]:
    """Draws the same `size` of `paths` in every run, in their order. None takes all."""
    return [paths[row] for row in sorted(np.random.default_rng(0).permutation(len(paths))[:size])]


def raw_vectors(paths: Sequence[Path], descriptor: str) -> Floats:
    """Returns one row for each of `paths`."""
    files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]

    def cached(name: str) -> Path:
        key = hashlib.sha256(repr((files, DESCRIPTORS[name].fingerprint)).encode()).hexdigest()
        return cache_directory() / f"{key}.npy"

    if not cached(descriptor).exists():
        # Descriptors that share a network's passes cost little more together than alone.
        guests = [name for name, one in NEURAL.items() if one.host]
        names = guests if descriptor in guests else [descriptor]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            described = list(pool.map(partial(_describe, names), paths))
        cache_directory().mkdir(parents=True, exist_ok=True)
        for name, rows in zip(names, zip(*described, strict=True), strict=True):
            # Written under another name, so that an interrupted run leaves no half of a file.
            with tempfile.NamedTemporaryFile(dir=cache_directory(), delete=False) as unfinished:
                np.save(unfinished, np.vstack(rows))
            Path(unfinished.name).replace(cached(name))
    vectors: Floats = np.load(cached(descriptor))
    return vectors


def _describe(names: Sequence[str], path: Path) -> list[Floats]:
    pixels = decode(path.read_bytes(), side=DESCRIPTORS[names[0]].side).pixels
    return [DESCRIPTORS[name].describe([pixels]) for name in names]
