"""How many resized and recompressed copies are offered as duplicates, and whether anything else is."""

import argparse
import random
import shutil
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.descriptions import pictures_in_class_folders
from likewise.app.cli.demo import write_demo_pictures
from likewise.app.common.schemas import Paging
from likewise.app.common.settings import Settings
from likewise.app.library import open_library

EACH = 200


def write_pairs(source: Path, target: Path, chance: random.Random) -> int:
    """Each folder in `target` gets a picture, and a copy at 25–75% of the size and JPEG quality 30–80."""
    paths = pictures_in_class_folders(source)
    for number in range(EACH):
        (folder := target / f"{source.name}-{number}").mkdir(parents=True)
        path = paths[number * len(paths) // EACH]
        shutil.copy(path, folder / f"original{path.suffix}")
        with Image.open(path) as image:
            scale = chance.uniform(0.25, 0.75)
            copy = image.convert("RGB").resize((round(image.width * scale), round(image.height * scale)))
        copy.save(folder / "copy.jpg", quality=chance.randint(30, 80))
    return EACH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="of class folders; the demo is always added")
    folders, chance = parser.parse_args().folders, random.Random(0)
    if any(len(pictures_in_class_folders(folder)) < EACH for folder in folders):
        parser.error(f"each folder needs {EACH} pictures in class folders")
    with tempfile.TemporaryDirectory() as scratch:
        demo, pairs = Path(scratch, "demo"), Path(scratch, "pairs")
        write_demo_pictures(demo)
        count = sum(write_pairs(folder, pairs, chance) for folder in [*folders, demo])
        with open_library(Settings(Path(scratch, "library"))) as library:
            library.folders.run(pairs)
            while (page := library.duplicates.page(Paging.model_construct(limit=2 * count))).pending:
                pass
    groups = [[image.folder for image in group.images] for group in page.items]
    found = sum(len(group) - len(set(group)) for group in groups)
    mixed = [sorted(set(group)) for group in groups if len(set(group)) > 1]
    print(f"{found} of {count} copies found; {len(mixed)} groups hold several sources", *mixed)


if __name__ == "__main__":
    main()
