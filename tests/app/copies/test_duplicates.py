import io

import pytest
from PIL import Image, ImageDraw
from skimage import data

from likewise.app.common.schemas import Paging
from likewise.app.copies import duplicates
from likewise.app.copies.verification import TRIES
from likewise.features.duplicates import comparison
from tests.look_alikes import encoded, invoice, stars
from tests.pictures import picture, pictures, write_pictures


def saved(image, scale=1.0, quality=90):
    buffer = io.BytesIO()
    image.resize([round(side * scale) for side in image.size]).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def groups(api, **params):
    return [[image["id"] for image in group["images"]] for group in api.get("/duplicates", **params)["items"]]


def test_copies_are_grouped_with_the_best_first_and_other_variants_are_not(api):
    assert api.get("/duplicates") == {"total": 0, "pending": 0, "next_cursor": None, "items": []}
    with Image.fromarray(data.chelsea()).resize((320, 320)) as cat:
        copies = [saved(cat, 0.25, 30), saved(cat, 1, 50), saved(cat), saved(cat, 0.7, 100)]
        recoloured, scribbled = Image.merge("RGB", cat.split()[::-1]), cat.copy()
        ImageDraw.Draw(scribbled).rectangle((150, 150, 165, 165), "white")
        variants = [recoloured, scribbled, cat.crop((16, 16, 304, 304)), cat.resize((320, 200))]
    api.upload([*copies, *map(saved, variants), *pictures(3), picture(2, "BMP")])
    assert groups(api) == [[12, 11], [3, 2, 4, 1]]
    answer = api.get("/duplicates", limit=1)
    assert answer["total"] == 2
    assert answer["items"] == [{"images": [api.get("/images/12"), api.get("/images/11")]}]
    api.post("/images/delete", ids=[3, 11])
    assert groups(api) == [[2, 4, 1]]


def test_a_dismissal_lasts_and_a_further_copy_is_still_offered(api, library):
    api.upload([picture(1, size=(side, side)) for side in (120, 110, 100)])
    api.post("/duplicates/dismiss", ids=[1, 2])
    assert groups(api) == [[1, 3]]
    api.post("/duplicates/dismiss", ids=[1, 2, 3])
    assert groups(api) == []
    assert duplicates.Duplicates(library.files).page(Paging()).total == 0
    api.upload([picture(1, size=(90, 90))])
    assert groups(api) == [[1, 4]]


def test_bad_requests_about_duplicates_name_their_cause(api):
    api.upload(pictures(1))
    for ids, expected, cause in [([1, 1], 422, "two different"), ([], 422, "ids"), ([1, 7], 404, "id 7")]:
        status, detail = api.refusal("POST", "/duplicates/dismiss", json={"ids": ids})
        assert status == expected and cause in detail
    assert api.refusal("GET", "/duplicates?limit=0")[0] == 422


def shot(time, side=120, kind="JPEG", **options):
    tags = Image.Exif()
    tags[0x010F] = "Camera"
    tags.get_ifd(0x8769)[0x9003] = f"2014:06:07 08:09:{time}"
    return picture(1, kind, (side, side), exif=tags, **options)


@pytest.fixture
def compared(monkeypatch):
    """A list that grows by one with each comparison of pixels."""
    calls, compare = [], comparison.are_copies
    monkeypatch.setattr(comparison, "are_copies", lambda a, b: calls.append(1) or compare(a, b))
    return calls


@pytest.mark.on_both_stores
def test_only_the_true_copies_among_look_alikes_are_offered_and_verdicts_are_kept(api, library, compared):
    ids = api.upload([encoded(invoice(f"{total}.00")) for total in range(10, 18)])
    api.upload([encoded(stars(seed), "JPEG") for seed in range(3)])
    [copy] = api.upload([encoded(invoice("14.00"), "JPEG", quality=60)])
    assert [set(group) for group in groups(api)] == [{ids[4], copy}]
    assert 0 < len(compared) <= TRIES * 12
    compared.clear()
    restarted = duplicates.Duplicates(library.files)
    assert restarted.page(Paging()).total == 1 and not compared
    api.call("PUT", f"/images/{ids[4]}/file", files={"file": ("a.png", encoded(invoice("44.00")))})
    assert groups(api) == []


def test_a_slow_fade_does_not_chain_into_one_group(api):
    api.upload([encoded(Image.new("L", (50, 50), level)) for level in (100, 102, 104, 106)])
    assert [sorted(group) for group in groups(api)] == [[3, 4], [1, 2]]


def test_a_request_stops_in_time_and_the_next_goes_on_and_a_cursor_holds_while_groups_are_settled(
    api, monkeypatch, compared
):
    monkeypatch.setattr(duplicates, "_SECONDS", 0)
    monkeypatch.setattr(duplicates, "_FEW", 0)
    api.upload([picture(seed, size=(side, side)) for seed in range(3) for side in (120, 100)])
    answers = [api.get("/duplicates") for _ in range(7)]
    pending = [answer["pending"] for answer in answers]
    assert pending == [5, 4, 3, 2, 1, 0, 0]
    assert (answers[0]["total"], answers[-1]["total"], len(compared)) == (0, 3, 3)
    cursor = api.get("/duplicates", limit=1)["next_cursor"]
    api.post("/images/delete", ids=[6])
    assert groups(api, cursor=cursor) == [[3, 4], [1, 2]]
    assert api.get("/duplicates", cursor=cursor, limit=2)["next_cursor"] is None


def test_two_capture_times_are_two_shots_even_beside_a_copy_without_one(api):
    api.upload([picture(1, size=(150, 150)), shot(10), shot(11), shot(11, 110)])
    assert groups(api) == [[3, 4], [2, 1]]


def test_contradicting_catalogue_fields_are_different_things(api):
    api.upload([picture(1, size=(side, side)) for side in (120, 100)])
    api.call("PATCH", "/images/1", json={"external_id": "A", "group": "A", "metadata": {"colour": "blue"}})
    assert groups(api) == [[1, 2]]
    for fields in ({"external_id": "B"}, {"group": "B"}, {"metadata": {"colour": "navy"}}):
        api.call("PATCH", "/images/2", json=fields)
        assert groups(api) == []
        api.call("PATCH", "/images/2", json={"external_id": None, "group": "A", "metadata": {"size": "M"}})
        assert groups(api) == [[1, 2]]


def test_the_original_beats_larger_resaves_but_a_preview_with_its_exif_does_not(api):
    resaves = [picture(1, size=(120, 120)), picture(1, "JPEG", (240, 240), quality=100), shot(10, kind="PNG")]
    *_, preview, original = api.upload([*resaves, shot(10, 50, quality=95), shot(10)])
    [group] = groups(api)
    assert (len(group), group[0], group[-1]) == (5, original, preview)


def test_an_offline_original_is_not_judged_and_a_missing_one_is_not_kept(api, library, tmp_path):
    folder, away = tmp_path / "photos", tmp_path / "away"
    folder.mkdir()
    for side in (400, 300):
        (folder / f"{side}.png").write_bytes(picture(1, size=(side, side)))
    library.folders.run(folder)

    def widths():
        answer = api.get("/duplicates")
        assert answer["pending"] == 0
        return [[image["width"] for image in group["images"]] for group in answer["items"]]

    folder.rename(away)
    assert widths() == []
    away.rename(folder)
    assert widths() == [[400, 300]]
    (folder / "400.png").unlink()
    library.folders.run(folder)
    assert widths() == [[300, 400]]


@pytest.mark.on_both_stores
def test_identical_files_are_listed_with_their_paths(api, library, tmp_path):
    files = {"a.png": 1, "old/a.png": 1, "b.png": 2, "old/c.png": 2, "single.png": 3}
    library.folders.run(write_pictures(tmp_path / "photos", files))
    first = api.get("/duplicates/identical", limit=1)
    second = api.get("/duplicates/identical", limit=1, cursor=first["next_cursor"])
    assert (first["total"], second["next_cursor"]) == (2, None)
    assert sorted(item["paths"] for item in first["items"] + second["items"]) == [
        ["photos/a.png", "photos/old/a.png"],
        ["photos/b.png", "photos/old/c.png"],
    ]
