import io
import shutil
from functools import cache

import numpy as np
import pytest

from likewise.app.ingest.uploads import Upload
from likewise.features.descriptors.neural.aspects import DINOV2_FAST
from likewise.features.regions import cells, query, segmentation
from tests.models import require_model
from tests.scenes import box, place, twelve_scenes


@pytest.fixture(scope="module", autouse=True)
def model():
    require_model(DINOV2_FAST.name)


@cache
def _tokens(content, shape, *side):
    return cells.tokens_of(np.frombuffer(content, np.uint8).reshape(shape), *side)


@pytest.fixture(autouse=True)
def passes(monkeypatch):
    """Lists the passes of the network that are asked for. Each picture takes one only once in all tests."""
    asked = []

    def tokens_of(pixels, *side):
        asked.append(pixels.shape)
        return _tokens(pixels.tobytes(), pixels.shape, *side)

    for module in (query, segmentation):
        monkeypatch.setattr(module, "tokens_of", tokens_of)
    return asked


@pytest.fixture
def scenes(passes, library_settings, opening, tmp_path_factory):
    """Starts the `library` with `twelve_scenes` and their regions. Name it before `api`."""
    template, is_local = tmp_path_factory.getbasetemp() / "twelve-scenes", not library_settings.database_url
    if is_local and template.exists():
        shutil.copytree(template, library_settings.data_dir)
        return
    with opening(library_settings) as library:
        library.uploads.add([Upload(name, io.BytesIO(one)) for name, one in twelve_scenes().items()])
        library.jobs.finish()
        library.regions.set_enabled(True)
        library.regions.complete()
    if is_local:
        shutil.copytree(library_settings.data_dir, template)


@pytest.fixture
def look(api):
    """Searches for what was pasted into an image, and gives the answer with its hits by id."""

    def search(image_id=1, **body):
        asked = {"image_id": image_id, "crop": box(place(image_id)), "inside": True}
        found = api.post("/search", **({} if body.keys() & {"query_id", "examples"} else asked) | body)
        return found | {"hits": {hit["id"]: hit for hit in found["items"]}}

    return search


@pytest.fixture
def cat(scenes, look):
    """The id of a query for the cat in image 1."""
    return look()["query_id"]


@pytest.fixture
def mark(api):
    def change(query_id, lens="default", **body):
        return api.call("PATCH", "/marks", params={"query_id": query_id, "lens": lens}, json=body)

    return change
