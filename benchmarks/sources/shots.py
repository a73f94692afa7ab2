"""How well a video is divided into its shots, and whether their frames are clear of the transitions."""

import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from benchmarks.server import running_server
from benchmarks.sources.files import RATE, moving_over, photo_at, write_video

_SIZE = 480, 270
_SHOTS = 60
_BLENDED = 12  # frames at each end of a shot


def measure(paths: Sequence[Path]) -> None:
    """Shots last 1.5 to 6 seconds, and pan or zoom by a fifth. A fade or a dissolve takes a second."""
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, running_server() as server:
        for number, transition in enumerate(("cuts", "fades", "dissolves")):
            lengths = [chance.randrange(3 * RATE // 2, 6 * RATE) for _ in range(_SHOTS)]
            photos = paths[number * _SHOTS : (number + 1) * _SHOTS]
            write_video(video := Path(folder, "film.mp4"), _frames(photos, lengths, transition), _SIZE)
            [source] = server.upload([video])
            images = server.call("GET", "/images", params={"source": source, "limit": 1000})["items"]
            places = [
                (shot, min(n, length - 1 - n)) for shot, length in enumerate(lengths) for n in range(length)
            ]
            shown = [places[round(RATE * image["source"]["at"])] for image in images]
            # The outer two thirds of a transition are plain to see.
            least = 0 if transition == "cuts" else 2 * _BLENDED // 3
            clear = Counter(shot for shot, from_its_end in shown if from_its_end >= least)
            print(
                f"{transition}: {len(clear) / _SHOTS:.2f} of the shots have a clear frame; "
                f"{len(images) / _SHOTS:.2f} images a shot, {len(shown) - clear.total()} in a transition"
            )


def _frames(paths: Sequence[Path], lengths: Sequence[int], transition: str) -> Iterator[Image.Image]:
    def shot(number: int) -> list[Image.Image]:
        return list(moving_over(photo_at(paths[number]), _SIZE, lengths[number], zooms=number % 2 == 1))

    black = Image.new("RGB", _SIZE)
    before, frames = black, shot(0)
    for number in range(len(paths)):
        following = shot(number + 1) if number + 1 < len(paths) else [black]
        for n, frame in enumerate(frames):
            distance, neighbour = min(
                (n, before), (len(frames) - 1 - n, following[0]), key=lambda end: end[0]
            )
            share = min((distance + 0.5) / _BLENDED, 1)
            if transition == "cuts" or share == 1:
                yield frame
            elif transition == "fades":
                yield Image.blend(black, frame, share)
            else:
                yield Image.blend(neighbour, frame, (1 + share) / 2)
        before, frames = frames[-1], following
