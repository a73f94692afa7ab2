"""Compares this build's vectors, neighbours and sketches with another build's, on the same files.

    python -m benchmarks.vector_agreement OTHER_CHECKOUT FOLDER [FOLDER ...] [--camera 24]

Neighbours are those of a new query in the other build's library, as after an upgrade.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.import_speed import pictures_in
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.features.duplicates.candidates import MOST_DIFFERING_BITS, look_the_same
from likewise.features.projection import Projection

NEIGHBOURS = 10
# Runs in a build's own folder. Builds before the single package have the first of the two layouts.
ANALYSE = """
import pathlib, pickle, sys
if pathlib.Path("features/digest.py").exists():
    from features.digest import decode_or_digest as analyse
else:
    from likewise.features import analyse as module
    analyse = getattr(module, "analyse", None) or module.decode_or_analyse
paths, names = pickle.load(sys.stdin.buffer)
analyses = (analyse(path.read_bytes(), names) for path in paths)
pickle.dump([(each.vectors, *each.sketch) for each in analyses], sys.stdout.buffer)
"""


def analyse(checkout: Path, paths: Sequence[Path]) -> tuple[dict[str, Any], Any, Any]:
    """Returns raw vectors by descriptor, hashes and miniatures. Fails if a fingerprint has changed."""
    request = pickle.dumps(([path.resolve() for path in paths], DEFAULT_DESCRIPTORS))
    output = subprocess.check_output([sys.executable, "-c", ANALYSE], input=request, cwd=checkout)
    vectors, hashes, miniatures = zip(*pickle.loads(output), strict=True)
    raw = {
        name: np.array([each[DESCRIPTORS[name].fingerprint] for each in vectors])
        for name in DEFAULT_DESCRIPTORS
    }
    return raw, np.array(hashes), np.array([np.frombuffer(each, np.uint8) for each in miniatures])


def nearest(queries: Any, library: Any) -> Any:
    distances = (library * library).sum(axis=1) - 2 * queries @ library.T
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBOURS]


def compare(title: str, other: Path, paths: Sequence[Path]) -> None:
    old, old_hashes, old_miniatures = analyse(other, paths)
    new, new_hashes, new_miniatures = analyse(Path(__file__).parents[1], paths)
    print(f"{title}: {len(paths):,} files")
    for name in DEFAULT_DESCRIPTORS:
        change = np.linalg.norm(new[name] - old[name], axis=1) / np.linalg.norm(old[name], axis=1).clip(1e-9)
        print(f"  {name}: {(change == 0).mean():.1%} equal, the worst differs by {change.max():.1e}")
    projection = Projection.fit(old)
    library = projection.transform(old)
    before, after = nearest(library, library), nearest(projection.transform(new), library)
    kept = (before[:, :, None] == after[:, None, :]).any(axis=2).mean()
    print(f"  neighbours: {kept:.2%} of the first {NEIGHBOURS} stay")
    rows, bits = np.arange(len(paths)), np.bitwise_count((old_hashes ^ new_hashes).view(np.uint64))
    same = look_the_same(np.vstack([old_miniatures, new_miniatures]), rows, rows + len(rows))
    levels = abs(old_miniatures.astype(int) - new_miniatures)
    print(
        f"  sketches: {(same & (bits <= MOST_DIFFERING_BITS)).mean():.1%} match; hashes differ by at most "
        f"{bits.max()} bits, miniatures by {levels.max()} levels ({levels.mean():.3f} on average)",
        flush=True,
    )


def write_camera_files(folder: Path, photos: Sequence[Path], count: int) -> None:
    """Writes mosaics of about 12 megapixels, in the sizes, codings and orientations that cameras use."""
    chance = np.random.default_rng(0)
    for number in range(count):
        mosaic = Image.new("RGB", [(4000, 3000), (4032, 3024), (4001, 2667)][number % 3])
        for place, choice in enumerate(chance.integers(len(photos), size=36)):
            with Image.open(photos[choice]) as photo:
                mosaic.paste(photo.resize((672, 504)), (place % 6 * 672, place // 6 * 504))
        exif = Image.Exif()
        exif[274] = 6 if number % 5 == 0 else 1
        coding = {"subsampling": number // 3 % 3, "progressive": number % 8 == 7}
        mosaic.save(folder / f"{number}.jpg", "JPEG", quality=90, exif=exif, **coding)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path, help="the other build's checkout")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--camera", type=int, default=24, help="how many camera-sized JPEGs to make")
    options = parser.parse_args()
    for folder in options.folders:
        compare(folder.name, options.other, pictures_in(folder))
    if options.camera:
        with tempfile.TemporaryDirectory() as scratch:
            write_camera_files(Path(scratch), pictures_in(options.folders[0]), options.camera)
            compare("camera-sized JPEGs", options.other, pictures_in(Path(scratch)))


if __name__ == "__main__":
    main()
