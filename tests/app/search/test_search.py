"""A search goes one way: writes fit the metric, and what changes meanwhile costs no result."""

import pytest

from likewise.app.lenses import adaptation
from likewise.app.lenses.model import Model
from likewise.app.search import search
from likewise.storage.errors import DiskFull
from tests.pictures import picture, pictures

pytestmark = pytest.mark.on_both_stores


def refuse(*_, **__):
    raise DiskFull


def images_seen(library, lens="default"):
    return library.views.current(lens).version.image_count


def test_uploads_imports_and_new_lenses_fit_the_metric_without_jobs(api, library, tmp_path):
    api.upload(pictures(4))
    assert images_seen(library) == 4
    api.upload(pictures(1, start=4))
    assert images_seen(library) == 4
    (folder := tmp_path / "pictures").mkdir()
    for seed in range(10, 15):
        (folder / f"{seed}.png").write_bytes(picture(seed))
    library.folders.run(folder)
    assert images_seen(library) == 10
    api.call("PUT", "/lenses/colour", json={"descriptors": ["ccv"]})
    assert len(api.search(image_id=1, lens="colour")) == 9


def test_a_search_fits_nothing_even_after_a_write_could_not(api, library, monkeypatch):
    api.upload(pictures(2))
    with monkeypatch.context() as patch:
        patch.setattr(adaptation, "_fit", refuse)
        api.upload(pictures(6, start=2))
    assert len(api.search(image_id=1)) == 7
    assert images_seen(library) == 2


def test_results_that_are_deleted_during_a_search_make_way_for_the_next(api, library, monkeypatch):
    api.upload(pictures(12))
    ranking, nearest = api.search(image_id=1), search.Search._nearest
    doomed = ranking[1:3]

    def then_delete(*arguments):
        found = nearest(*arguments)
        while doomed:
            api.call("DELETE", f"/images/{doomed.pop()}")
        return found

    monkeypatch.setattr(search.Search, "_nearest", then_delete)
    assert api.search(image_id=1, k=5) == [ranking[0], *ranking[3:7]]


def test_a_model_is_not_unpacked_again_after_a_write(api, library, monkeypatch):
    api.upload(pictures(4))
    monkeypatch.setattr(Model, "unpacked", refuse)
    api.upload(pictures(1, start=4))
    library.views.sync()
    assert len(api.search(image_id=1)) == 4
