"""Words in several languages: how well each descriptor finds the classes of corel1k by their names.

The figure is R-precision: the fraction of a class among as many first results as it has pictures. The names
are model-translated. `africa` is not asked for, since the elephants fit it too.

    python -m benchmarks.languages PATH/corel1k [--sample 100]
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.descriptions import pictures_in_class_folders, raw_vectors, seeded_sample
from benchmarks.tables import print_header, print_row
from likewise.app.common.text import plain_words
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS

CLASSES = "beach buildings buses dinosaurs elephants flowers food horses mountains"
NAMES = {
    "English": "beach buildings buses dinosaurs elephants flowers food horses mountains",
    "German": "Strand Gebäude Busse Dinosaurier Elefanten Blumen Essen Pferde Berge",
    "Spanish": "playa edificios autobuses dinosaurios elefantes flores comida caballos montañas",
    "Russian": "пляж здания автобусы динозавры слоны цветы еда лошади горы",
    "Chinese": "海滩 建筑 公共汽车 恐龙 大象 花 食物 马 山",
    "Japanese": "ビーチ 建物 バス 恐竜 象 花 食べ物 馬 山",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="corel1k, as class folders")
    parser.add_argument("--sample", type=int, help="how many pictures to draw; default: all")
    arguments = parser.parse_args()
    paths = seeded_sample(pictures_in_class_folders(arguments.folder), arguments.sample)
    labels = np.array([path.parent.name for path in paths])
    if absent := set(CLASSES.split()).difference(labels.tolist()):
        raise SystemExit(f"The pictures include none in a folder named {min(absent)}.")
    print_header("descriptor", *NAMES)
    for descriptor in sorted(TEXT_TOWERS):
        raw, read, cells = raw_vectors(paths, descriptor), TEXT_TOWERS[descriptor].get(), []
        for names in NAMES.values():
            precisions = [
                (
                    labels[np.argsort(-raw @ read(plain_words(name)))[: (labels == label).sum()]] == label
                ).mean()
                for label, name in zip(CLASSES.split(), names.split(), strict=True)
            ]
            cells.append(f"{np.mean(precisions):.2f}")
        print_row(descriptor, *cells)


if __name__ == "__main__":
    main()
