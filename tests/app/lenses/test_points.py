import pytest

from likewise.app.lenses import scheduling
from likewise.app.lenses.model import Model
from tests.pictures import pictures


def test_a_large_library_adapts_from_its_cached_points_and_what_has_changed_since(
    api, library, adapt, monkeypatch
):
    monkeypatch.setattr(scheduling, "_LARGE_LIBRARY", 0)
    monkeypatch.setattr(scheduling, "growth", lambda _, version: float(not version.image_count))
    api.upload(pictures(12))
    library.jobs.finish()
    api.put_lens("default", learner="rca", adapt_after=None)
    api.post("/pairs", pairs=[{"a": n, "b": n + 4, "similarity": 1.0} for n in range(1, 5)])
    api.upload(pictures(1, 50))
    api.call("DELETE", "/images/12")
    api.call("PUT", "/images/11/file", files={"file": pictures(1, 60)[0]})
    read, embed_many = [], Model.embed_many
    monkeypatch.setattr(
        Model, "embed_many", lambda self, tx, ids, p: read.extend(ids) or embed_many(self, tx, ids, p)
    )
    assert adapt()["metric_version"] == 1
    assert set(read) == {11, 13}
    for image, content in ((3, pictures(3)[2]), (11, pictures(1, 60)[0]), (13, pictures(1, 50)[0])):
        hits = api.search_by(content)["items"]
        assert (len(hits), hits[0]["id"], hits[0]["distance"]) == (12, image, pytest.approx(0, abs=1e-3))
