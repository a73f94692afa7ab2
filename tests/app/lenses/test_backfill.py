"""Descriptors beyond the default ones are computed only for the lenses that use them."""

import pytest

from likewise.app.ingest import uploads
from likewise.app.lenses import backfill
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.storage.records import vectors as stored_vectors
from likewise.storage.records.vectors import IMAGE_VECTORS
from tests.pictures import picture, pictures, write_pictures


def lacking_facet(library):
    with library.stores.database.reading() as tx:
        return IMAGE_VECTORS.lacking(tx, DESCRIPTORS["facet"].fingerprint)


@pytest.fixture
def ids(api):
    return api.upload(pictures(6))


def test_a_lens_waits_for_its_descriptor_and_then_new_images_and_queries_get_it(api, library, ids):
    assert lacking_facet(library) == ids
    api.put_lens("surface", descriptors=["facet"])
    assert api.refusal("POST", "/search", json={"image_id": 1, "lens": "surface"})[0] == 409
    library.jobs.finish()
    [twin] = api.upload([picture(0, "BMP")])
    assert api.search(image_id=1, lens="surface")[0] == twin
    query = api.search_by(picture(3))["query_id"]  # described for the default lens alone
    assert sorted(api.search(query_id=query, lens="surface")) == [*ids, twin]


def test_searches_keep_the_old_descriptors_and_the_feedback_until_the_new_are_complete(api, library, ids):
    api.put_lens("default", learner="rma")
    query = api.search_by(picture(50))["query_id"]
    api.post("/feedback", query_id=query, relevant=[2, 3], irrelevant=[4])
    api.post("/lenses/default/adapt")
    library.jobs.finish()
    before = api.post("/search", image_id=1)
    assert api.put_lens("default", descriptors=["facet"])["status"] == "building"
    without_aspects = [hit | {"aspects": {}} for hit in before["items"]]  # The new descriptors see none.
    assert api.post("/search", image_id=1) == before | {"stand_in": True, "items": without_aspects}
    library.jobs.finish()
    lens, after = api.get("/lenses/default"), api.post("/search", image_id=1)
    assert (lens["recipe"], lens["judgements"], after["metric_version"]) == ("rma", 1, 2)
    assert after["items"] != before["items"] and not after["stand_in"]


def test_an_image_described_before_the_lens_existed_still_reaches_it(api, library, ids, monkeypatch):
    ids += api.upload(pictures(30, start=100))
    api.put_lens("surface", descriptors=["facet"])
    library.jobs.finish()
    monkeypatch.setattr(uploads, "needed_by_any", lambda tx: list(DEFAULT_DESCRIPTORS))
    [late] = api.upload([picture(0, "BMP")])
    assert late not in api.search(image_id=1, lens="surface", k=50)
    library.jobs.finish()
    assert api.search(image_id=1, lens="surface")[0] == late


@pytest.mark.slow
def test_a_pinned_version_gets_back_the_descriptor_that_the_lens_gave_up(api, library, ids):
    api.put_lens("default", descriptors=["facet"], learner="rma")
    api.post("/feedback", image_id=1, relevant=[2], irrelevant=[3])
    api.post("/lenses/default/adapt")
    library.jobs.finish()
    api.put_lens("default", descriptors=["hog"])
    library.jobs.finish()
    [later] = api.upload([picture(40)])
    assert lacking_facet(library) == [later]
    api.call("PUT", "/lenses/default/pin", json={"metric_version": 1})
    library.jobs.finish()
    assert later in api.search(image_id=1)


def test_an_interrupted_description_began_with_the_newest_and_resumes(api, library, ids, monkeypatch):
    monkeypatch.setattr(backfill, "_BATCH", 2)
    service = library.search.backfill

    def stop_half_way(share):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        service.complete(["facet"], stop_half_way)
    assert lacking_facet(library) == ids[:4]
    read, for_describing = [], type(library.files).for_describing
    monkeypatch.setattr(
        type(library.files), "for_describing", lambda s, i: read.append(i) or for_describing(s, i)
    )
    service.complete(["facet"], lambda _: None)
    assert (sorted(read), lacking_facet(library)) == (ids[:4], [])


@pytest.mark.on_both_stores
@pytest.mark.parametrize("noticed", [True, False])
@pytest.mark.slow
def test_vectors_of_a_thumbnail_are_made_again_when_the_original_is_back(api, library, tmp_path, noticed):
    folder = write_pictures(tmp_path / "photos", {f"{n}.png": n for n in range(4)})
    library.folders.run(folder)
    folder.rename(tmp_path / "away")
    if noticed:
        library.folders.run(folder)
    api.put_lens("surface", descriptors=["facet"])
    library.jobs.finish()

    def distance_to_its_original():
        hits = api.search_by(picture(0), lens="surface")["items"]
        return next(hit["distance"] for hit in hits if hit["id"] == 1)

    stand_in = distance_to_its_original()
    (tmp_path / "away").rename(folder)
    library.folders.run(folder)
    library.jobs.finish()
    assert distance_to_its_original() < stand_in / 10
    with library.stores.database.reading() as tx:
        assert stored_vectors.renewable(tx, DESCRIPTORS["facet"].fingerprint) == []


def test_forgotten_vectors_are_no_longer_provisional(library, ids):
    with library.stores.database.writing() as tx:
        stored_vectors.mark_provisional(tx, "any", ids)
        IMAGE_VECTORS.forget(tx, ids[1:])
        assert stored_vectors.renewable(tx, "any") == ids[:1]
