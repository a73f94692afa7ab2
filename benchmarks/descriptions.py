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
from likewise.features.descriptors.registry import DESCRIPTORS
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
    key = hashlib.sha256(repr((files, DESCRIPTORS[descriptor].fingerprint)).encode()).hexdigest()
    cached = cache_directory() / f"{key}.npy"
    if not cached.exists():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            described = np.vstack(list(pool.map(partial(_describe, descriptor), paths)))
        cached.parent.mkdir(parents=True, exist_ok=True)
        # Written under another name, so that an interrupted run leaves no half of a file.
        with tempfile.NamedTemporaryFile(dir=cached.parent, delete=False) as unfinished:
            np.save(unfinished, described)
        Path(unfinished.name).replace(cached)
    vectors: Floats = np.load(cached)
    return vectors


def _describe(descriptor: str, path: Path) -> Floats:
    chosen = DESCRIPTORS[descriptor]
    return chosen.describe([decode(path.read_bytes(), side=chosen.side).pixels])
