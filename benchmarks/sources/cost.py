"""What `likewise import` spends on a video or a document, beside decoding or rendering it alone."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.import_memory import peak_megabytes
from benchmarks.server import LIKEWISE
from benchmarks.sources.files import RATE, moving_over, photo_at, typeset, write_repeated, write_video

_SIZE = 1920, 1080
_SHOTS, _SHOT_SECONDS = 5, 4
_RUNS = 3
_CAMERA = {"b": "17M", "bf": "0", "g": str(RATE)}
_ENCODINGS = {
    "as a camera records": _CAMERA,
    "as an editor exports": {"crf": "23"},
    "as simply as H.264 allows": {"preset": "ultrafast"},
}
_DECODE = """
import av, sys
with av.open(sys.argv[1]) as container:
    container.streams.video[0].codec_context.thread_count = 1
    for frame in container.decode(video=0):
        pass
"""
_RENDER = """
import pypdfium2, sys
for page in pypdfium2.PdfDocument(sys.argv[1]):
    page.render(2000 / max(page.get_size())).close()
    page.close()
"""


def measure_time(paths: Sequence[Path]) -> None:
    """Both sides read a minute of 1080p. What each takes for a single frame is left out."""
    with tempfile.TemporaryDirectory() as scratch:
        clip, film, tiny = (_alone(scratch, f"{name}.mp4") for name in ("clip", "film", "tiny"))
        write_video(tiny, islice(_footage(paths, has_grain=False), 1), _SIZE)
        for name, options in _ENCODINGS.items():
            write_video(clip, _footage(paths, has_grain="b" in options), _SIZE, **options)
            write_repeated(film, clip, 60 // (_SHOTS * _SHOT_SECONDS))
            runs = [
                [_cpu_seconds(one, file) for one in (None, _DECODE) for file in (film, tiny)]
                for _ in range(_RUNS)
            ]
            ours, our_start, theirs, their_start = map(median, zip(*runs, strict=True))
            importing, decoding = ours - our_start, theirs - their_start
            print(
                f"{name}, {film.stat().st_size / 7.5e6:.1f} Mbit/s: importing {importing:.1f} s, decoding "
                f"{decoding:.1f} s, ratio {importing / decoding:.2f} ({ours / theirs:.2f} with the starts)"
            )


def measure_memory(paths: Sequence[Path]) -> None:
    """Gives the peak of all the processes. The peer decodes every frame, or renders every page."""
    with tempfile.TemporaryDirectory() as scratch:
        write_video(clip := _alone(scratch, "clip.mp4"), _footage(paths, has_grain=True), _SIZE, **_CAMERA)
        for minutes in (1, 10):
            write_repeated(
                film := _alone(scratch, f"{minutes} min.mp4"), clip, 60 * minutes // (_SHOTS * _SHOT_SECONDS)
            )
            _compare_peaks(film, _DECODE)
        for count in (20, 2_000):
            pages = ([(photo_at(path), (100.0, 100.0, 400.0, 300.0))] for path in islice(cycle(paths), count))
            (book := _alone(scratch, f"{count} pages.pdf")).write_bytes(typeset(pages))
            _compare_peaks(book, _RENDER)


def _compare_peaks(file: Path, peer: str) -> None:
    with tempfile.TemporaryDirectory() as data:
        ours, summary = peak_megabytes([LIKEWISE, "import", file.parent, "--data", data])
    theirs, _ = peak_megabytes([sys.executable, "-c", peer, file])
    added = summary.partition(";")[0]
    print(
        f"{file.name}: importing {ours:.0f} MB, the peer {theirs:.0f} MB, ratio {ours / theirs:.1f}. {added}."
    )


def _alone(scratch: str, name: str) -> Path:
    """Gives a path in a folder of its own."""
    return Path(tempfile.mkdtemp(dir=scratch), name)


def _footage(paths: Sequence[Path], *, has_grain: bool) -> Iterator[Image.Image]:
    shots = (moving_over(photo_at(path), _SIZE, _SHOT_SECONDS * RATE) for path in paths[:_SHOTS])
    levels = np.random.default_rng(0).integers(0, 256, (7, *_SIZE[::-1]), np.uint8)
    grains = cycle([Image.fromarray(one).convert("RGB") for one in levels])
    for frame in chain.from_iterable(shots):
        yield Image.blend(frame, next(grains), 0.05) if has_grain else frame


def _cpu_seconds(script: str | None, file: Path) -> float:
    """Of a script, or else of an import, with the processes that it starts."""
    with tempfile.TemporaryDirectory() as data:
        ours: list[str | Path] = [LIKEWISE, "import", file.parent, "--data", data]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [sys.executable, "-c", script, file] if script else ours, check=True, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
