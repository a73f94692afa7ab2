import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from likewise.features.sources.formats import source_format_of
from likewise.features.sources.reading import Bookmark, read_stretch, still


class Read:
    """All the parts of a file: their `places`, their `analyses`, and their pixels by number."""

    def __init__(self, path, **options):
        with path.open("rb") as file:
            self.path, self.format = path, source_format_of(file)
        parts, bookmark, self.stretches = [], Bookmark(), 0
        while bookmark:
            stretch = read_stretch(path, self.format, bookmark, [], **options)
            parts, bookmark, self.stretches = parts + stretch.parts, stretch.rest, self.stretches + 1
        self.places, self.analyses = map(list, zip(*parts, strict=True))

    def __getitem__(self, number):
        return np.asarray(Image.open(io.BytesIO(still(self.path, self.format, self.places[number]))))

    def thumbnail(self, number):
        return Image.open(io.BytesIO(self.analyses[number].thumbnail))


@pytest.fixture
def read(tmp_path):
    """Reads a file, or these bytes under a name that tells nothing."""

    def run(content, **options):
        if not isinstance(path := content, Path):
            (path := tmp_path / f"file{len(list(tmp_path.iterdir()))}").write_bytes(content)
        return Read(path, **options)

    return run
