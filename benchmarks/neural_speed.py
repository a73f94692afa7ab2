"""How fast a neural descriptor is beside plain batched transformers, on the same files and cores.

Both sides decode the files. The peer uses the makers' own preprocessing, in batches of 16, on the CPU.
Loading the models is left out. Needs the extras `neural` and `gpu`; a CPU build of torch will do.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.descriptions import pictures_in_class_folders
from benchmarks.tables import print_header, print_row
from likewise.app.analysis.analyser import Analyser
from likewise.app.common.settings import usable_cores
from likewise.features.descriptors.neural.descriptor import NeuralDescriptor
from likewise.features.descriptors.registry import MODELS
from likewise.learning.types import Floats, unit_rows

BATCH = 16
Describe = Callable[[Sequence[Path]], Floats]


def plain_transformers(descriptor: NeuralDescriptor) -> Describe:
    import torch
    import transformers
    from huggingface_hub import hf_hub_download

    torch.set_num_threads(usable_cores())
    source = descriptor.checkpoint
    model = descriptor.for_torch(source.folder()).eval()
    settings_file = hf_hub_download(source.repository, "preprocessor_config.json", revision=source.revision)
    settings = json.loads(Path(settings_file).read_text())
    # The variant that needs no torchvision.
    processor: Any = getattr(transformers, f"{settings['image_processor_type']}Pil").from_dict(settings)

    def describe(paths: Sequence[Path]) -> Floats:
        vectors = []
        for start in range(0, len(paths), BATCH):
            pictures = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
            with torch.inference_mode():
                vectors.append(model(**processor(pictures, return_tensors="pt")).pooler_output.numpy())
        return unit_rows(np.vstack(vectors))

    return describe


def ours(descriptor: NeuralDescriptor, analyser: Analyser) -> Describe:
    def one(path: Path) -> Floats:
        return analyser.describe(path.read_bytes(), [descriptor.name])[descriptor.fingerprint]

    return lambda paths: np.array(list(analyser.map(one, paths)))


def race(sides: Sequence[Describe], paths: Sequence[Path]) -> list[tuple[float, Floats]]:
    """Images a second, and the vectors. The sides take turns, so that both meet the same disturbances."""
    seconds, vectors = [0.0 for _ in sides], [[describe(paths[:4])[:0]] for describe in sides]
    for start in range(0, len(paths), 2 * BATCH):
        for side, describe in enumerate(sides):
            started = time.perf_counter()
            vectors[side].append(describe(paths[start : start + 2 * BATCH]))
            seconds[side] += time.perf_counter() - started
    return [(len(paths) / spent, np.vstack(parts)) for spent, parts in zip(seconds, vectors, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of class folders")
    parser.add_argument("--descriptors", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--images", type=int, default=96)
    arguments = parser.parse_args()
    found = [path for folder in arguments.folders for path in pictures_in_class_folders(folder)]
    paths = [found[n * len(found) // arguments.images] for n in range(arguments.images)]
    print_header("descriptor", "transformers, images/s", "likewise", "ratio", "mean cosine", "least")
    with closing(Analyser(usable_cores())) as analyser:
        for descriptor in (MODELS[name] for name in arguments.descriptors):
            sides = plain_transformers(descriptor), ours(descriptor, analyser)
            (peer_rate, expected), (rate, vectors) = race(sides, paths)
            cosines = (expected * vectors).sum(axis=1)
            speeds = f"{peer_rate:.1f}", f"{rate:.1f}", f"{rate / peer_rate:.2f}×"
            print_row(f"`{descriptor.name}`", *speeds, f"{cosines.mean():.3f}", f"{cosines.min():.3f}")


if __name__ == "__main__":
    main()
