"""Videos and documents: what is found in them, and what reading them costs. It needs the extra `video`.

PHOTOS is a folder with some hundreds of photos in it or below it.

    python -m benchmarks.sources pages PHOTOS [--seed 0]
    python -m benchmarks.sources shots PHOTOS [--seed 0]
    python -m benchmarks.sources time PHOTOS
    python -m benchmarks.sources memory PHOTOS
"""

import argparse
import random
from pathlib import Path

from benchmarks.sources import cost, pages, shots

MEASURES = {
    "pages": pages.measure,
    "shots": shots.measure,
    "time": cost.measure_time,
    "memory": cost.measure_memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=MEASURES)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    photos = sorted(path for path in arguments.photos.rglob("*") if path.suffix.lower() in (".jpg", ".png"))
    if len(photos) < pages.PHOTOS_NEEDED:
        parser.error(f"{arguments.photos} has fewer than {pages.PHOTOS_NEEDED} photos")
    random.Random(arguments.seed).shuffle(photos)
    MEASURES[arguments.what](photos)


if __name__ == "__main__":
    main()
