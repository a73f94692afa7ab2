"""Peak memory of importing 200-megapixel photos, beside a plain Pillow script's on the same files.

python -m benchmarks.import_memory [--copies 2] [--kinds baseline progressive png heic]
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmarks.server import LIKEWISE, resident_megabytes

SIZE = (16320, 12240)
PLAIN_PILLOW = """
import pathlib, sys
from PIL import Image
Image.MAX_IMAGE_PIXELS = None
for path in pathlib.Path(sys.argv[1]).iterdir():
    if path.suffix == ".heic":
        import pillow_heif
        pillow_heif.register_heif_opener()
    with Image.open(path) as image:
        image.thumbnail((256, 256))
"""


def _save_heic(photo: Image.Image, path: Path) -> None:
    import pillow_heif

    # In tiles, as a phone writes it.
    pillow_heif.from_pillow(photo).save(path, tile_size=1024, quality=30, enc_params={"preset": "ultrafast"})


KINDS: dict[str, tuple[str, Callable[[Image.Image, Path], None]]] = {
    "baseline": ("jpg", lambda photo, path: photo.save(path, quality=90)),
    "progressive": ("jpg", lambda photo, path: photo.save(path, quality=90, progressive=True)),
    "png": ("png", lambda photo, path: photo.save(path, compress_level=1)),
    "heic": ("heic", _save_heic),
}


def make_photos(folder: Path, kinds: Sequence[str], copies: int) -> None:
    colours = np.random.default_rng(0).integers(0, 256, (765, 1020, 3), dtype=np.uint8)
    photo = Image.fromarray(colours).resize(SIZE, Image.Resampling.NEAREST)
    for kind in kinds:
        suffix, save = KINDS[kind]
        save(photo, first := folder / f"{kind}-0.{suffix}")
        for copy in range(1, copies):
            # An empty box at the end, which every reader passes over, keeps the files from being duplicates.
            with Path(shutil.copy(first, folder / f"{kind}-{copy}.{suffix}")).open("ab") as file:
                file.write(b"\0\0\0\x08free" * copy)


def peak_megabytes(command: Sequence[str | Path]) -> tuple[float, str]:
    """Returns the peak of all the command's processes, sampled every 10 ms, and what it printed."""
    peak = 0.0
    with tempfile.TemporaryFile("w+") as output, subprocess.Popen(command, stdout=output) as process:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, resident_megabytes(root))
            time.sleep(0.01)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return peak, output.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=2)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=["baseline", "progressive"])
    options = parser.parse_args()
    count = options.copies * len(options.kinds)
    with tempfile.TemporaryDirectory() as photos, tempfile.TemporaryDirectory() as data:
        make_photos(Path(photos), options.kinds, options.copies)
        ours, summary = peak_megabytes([LIKEWISE, "import", photos, "--data", data, "--json"])
        if json.loads(summary)["added"] != count:
            sys.exit(f"Not every photo was added: {summary}")
        plain, _ = peak_megabytes([sys.executable, "-c", PLAIN_PILLOW, photos])
    print(
        f"{count} photos of 200 megapixels ({', '.join(options.kinds)}): likewise import {ours:,.0f} MB, "
        f"plain Pillow {plain:,.0f} MB, ratio {ours / plain:.2f}"
    )


if __name__ == "__main__":
    main()
