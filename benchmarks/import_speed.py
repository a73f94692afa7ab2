"""The speed of `likewise import` on a folder, beside decoding alone and a script that stores nothing.

All three use every core. An import of the first few files is subtracted, which removes the start-up.
"""

import argparse
import io
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from benchmarks.server import LIKEWISE
from likewise.app.common.settings import usable_cores
from likewise.app.ingest.folders.scan import walk

FEW = 10


def decode_only(path: Path) -> None:
    with Image.open(path) as picture:
        picture.draft(None, (256, 256))
        picture.load()


def with_scikit_image(path: Path) -> None:
    """Computes a thumbnail, and counterparts of the four default descriptors."""
    feature, measure = import_module("skimage.feature"), import_module("skimage.measure")
    with Image.open(path) as original:
        picture = original.convert("RGB")
    picture.thumbnail((256, 256))
    picture.save(io.BytesIO(), "JPEG", quality=85)
    np.bincount(_colour_bins(picture).ravel())
    colours = _colour_bins(picture.filter(ImageFilter.BoxBlur(1)))
    regions = measure.label(colours, background=-1)
    is_coherent = np.bincount(regions.ravel()) * 100 >= regions.size
    np.bincount(colours.ravel(), weights=is_coherent[regions].ravel())
    grey, angles = picture.convert("L"), np.radians([0, 45, 90, 135])
    pairs = feature.graycomatrix(np.asarray(grey) // 8, (1, 3, 5, 7, 11), angles, 32, symmetric=True)
    for statistic in ("ASM", "contrast", "correlation", "homogeneity"):
        feature.graycoprops(pairs, statistic)
    feature.hog(np.asarray(grey.resize((96, 96))), pixels_per_cell=(16, 16), cells_per_block=(2, 2))


def _colour_bins(picture: Image.Image) -> np.ndarray:
    hue, saturation, value = (np.asarray(band, np.intp) // 32 for band in picture.convert("HSV").split())
    return (hue * 8 + saturation) * 8 + value


def pictures_in(folder: Path) -> list[Path]:
    suffixes = Image.registered_extensions()
    found = (file.path for _, files in walk(folder, lambda *_: None) for file in files)
    return [path for path in found if path.suffix.lower() in suffixes]


def seconds_to_import(folder: Path) -> float:
    with tempfile.TemporaryDirectory() as data:
        began = time.perf_counter()
        command = [str(LIKEWISE), "import", str(folder), "--data", data]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began


def files_a_second(work: Callable[[Path], None], paths: Sequence[Path]) -> float:
    with ProcessPoolExecutor(usable_cores()) as processes:
        list(processes.map(work, paths[: max(FEW, 2 * usable_cores())]))
        began = time.perf_counter()
        list(processes.map(work, paths, chunksize=4))
        return len(paths) / (time.perf_counter() - began)


def copy_into(folder: Path, paths: Sequence[Path]) -> None:
    for number, path in enumerate(paths):
        shutil.copy(path, folder / f"{number}{path.suffix}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    paths = pictures_in(folder)
    if len(paths) < 10 * FEW:
        parser.error(f"{folder} has {len(paths)} pictures, and a measurement needs {10 * FEW}")
    with tempfile.TemporaryDirectory() as few:
        copy_into(Path(few), paths[:FEW])
        start_up = min(seconds_to_import(Path(few)) for _ in range(2))
    ours = (len(paths) - FEW) / (seconds_to_import(folder) - start_up)
    print(f"{len(paths):,} files on {usable_cores()} cores: likewise imports {ours:.0f} a second")
    for name, work in {"Pillow and scikit-image": with_scikit_image, "decoding alone": decode_only}.items():
        peer = files_a_second(work, paths)
        print(f"{ours / peer:.2f} × {name} ({peer:.0f} a second)")


if __name__ == "__main__":
    main()
