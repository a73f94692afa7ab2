import json
import unicodedata

import pytest

from tests.pictures import picture
from tests.stocking import stocked

FILES = {name: picture(n) for n, name in enumerate(["=a.png", "b.png", "café.png", "x/d.png", "y/d.png"])}
HEADER = "query,image,relevant\n"


@stocked
def five_images(api, library):
    api.upload(FILES)


@pytest.fixture
def taught(api):
    api.post("/feedback", image_id=1, relevant=[3], irrelevant=[2], shown=[4, 3, 2])
    for _ in range(2):
        api.post("/feedback", image_id=2, irrelevant=[5])
    both = api.post("/search", examples=[{"image_id": 4}, {"image_id": 1}])["query_id"]
    api.post("/feedback", query_id=both, relevant=[5])
    api.post("/feedback", query_id=api.search_by(picture(50))["query_id"], relevant=[2])
    api.post("/pairs", pairs=[{"a": 1, "b": 5, "similarity": 1 / 3}])
    api.post("/lenses/default/pairs-from", source="folders")


def export(api, lens="default", **request):
    return api.request("GET", f"/lenses/{lens}/export", params=request)


def send(api, content, lens="default"):
    return api.call("POST", f"/lenses/{lens}/import", files={"file": ("f", content)})


def marks(api):
    return [(e["image_id"], e["relevant"], e["irrelevant"]) for e in api.get("/feedback")["items"][::-1]]


@pytest.mark.parametrize(("file_format", "held"), [("json", 5), ("csv", 4)])
def test_feedback_survives_a_round_trip_and_counts_once(api, taught, file_format, held):
    original, file = export(api).json(), export(api, format=file_format)
    assert file.headers["Likewise-Left-Out"] == str(5 - held)
    api.put_lens("copy")
    first = send(api, file.content, "copy")
    assert (first["judgements"]["imported"], first["pairs"]["imported"], first["problems"]) == (held, 2, [])
    for lens in ("copy", "default"):
        again = send(api, file.content, lens)
        assert again["judgements"] == {"imported": 0, "already_present": held, "skipped": 0}
        assert again["pairs"] == {"imported": 0, "already_present": 2, "skipped": 0}
    assert export(api, "copy").json() == original | {"judgements": original["judgements"][:held]}
    imported = api.get("/feedback", lens="copy")["items"][0]  # by an outside picture, or by two examples
    assert len(api.search(query_id=imported["query_id"])) == (5 if file_format == "json" else 3)


def test_images_are_found_by_content_else_by_name_and_later_arrivals_complete_a_judgement(api):
    api.post("/feedback", image_id=1, relevant=[2], irrelevant=[3])
    file = export(api).content
    for image in (1, 2, 3):
        api.call("DELETE", f"/images/{image}")
    renamed, _, edited = api.upload({"new.png": picture(0), "=a.png": picture(30), "b.png": picture(31)})
    answer = send(api, file)
    assert (answer["skipped_marks"], answer["problems"]) == (1, ["'café.png' is not in the library."])
    assert answer["unknown_images"] == 1
    assert answer["differences"] == [
        "The library has 1 picture of the file only by name, with other content."
    ]
    [late] = api.upload([picture(2)])
    send(api, file)
    assert marks(api) == [(renamed, [edited], [late])]


def test_an_import_tells_of_other_descriptors(api):
    api.put_lens("colour", descriptors=["histogram"])
    plain, colour = export(api), export(api, "colour")
    assert (plain.json()["version"], "descriptors" in plain.json()) == (1, False)
    assert (colour.json()["version"], colour.json()["descriptors"]) == (2, ["histogram"])
    [told] = send(api, colour.content)["differences"]
    assert told.endswith(
        "other descriptors: histogram. This lens has ccv, histogram, haralick, hog, palette, outline."
    )
    [told] = send(api, plain.content, "colour")["differences"]
    assert told.endswith(
        "default descriptors: ccv, histogram, haralick, hog, palette, outline. This lens has histogram."
    )
    table = HEADER + "b.png,café.png,yes"
    for content, lens in ((plain.content, "default"), (colour.content, "colour"), (table, "colour")):
        assert send(api, content, lens)["differences"] == []


def test_a_table_written_by_hand_works(api):
    decomposed = unicodedata.normalize("NFD", "café.png")
    rows = f"b.png,{decomposed},Yes\nb.png,x/d.png,0\nx/d.png,b.png,TRUE\nb.png,C:\\me\\y\\d.png,no\n"
    [dress] = api.upload({"red dress.png": picture(9)})
    assert send(api, HEADER + rows + "x/d.png,red\N{NO-BREAK SPACE}dress.png,no")["problems"] == []
    assert marks(api) == [(2, [3], [4, 5]), (4, [2], [dress])]


def test_what_cannot_be_used_is_reported_and_never_guessed(api):
    for row, cause in [
        ("b.png,d.png,yes", "'d.png' is ambiguous: 2 images have that name, in 'x', 'y'."),
        ("b.png,z/d.png,yes", "'z/d.png' is not in the library."),
        ("b.png,b.png,no", "'b.png' is marked as a result of itself."),
        ("b.png,x/d.png,", "Line 2: 'x/d.png' has no verdict."),
    ]:
        assert (send(api, HEADER + row)["problems"], marks(api)) == ([cause], [])


def test_an_import_never_changes_a_grade(api):
    api.post("/pairs", pairs=[{"a": 2, "b": 3, "similarity": 1}])
    answer = send(api, "query;image;similarity\nb.png;café.png;0,5\nb.png;x/d.png;0,25")
    assert answer["pairs"] == {"imported": 1, "already_present": 0, "skipped": 1}
    assert [pair["similarity"] for pair in api.get("/pairs")["items"]] == [0.25, 1]


def document(**judgement):
    sound = {"query": [{"path": "b.png"}], "relevant": [{"path": "café.png"}]}
    return json.dumps({"format": "likewise-feedback", "version": 1, "judgements": [sound, sound | judgement]})


def test_a_malformed_file_is_refused_whole(api):
    for content, cause in [
        (HEADER + "b.png,café.png,yes\nb.png,x/d.png,maybe", "Line 3: `relevant` must be"),
        (HEADER + "b.png,café.png,yes\nb.png,café.png,no", "Line 3: 'café.png' is marked both"),
        (HEADER + "b.png,café.png,yes\n,x/d.png,no", "Line 3: `query` is empty"),
        ("query,image\nb.png,café.png", "`relevant` or `similarity`"),
        ("\n" + document()[:-1], "Line 2: the file is not valid JSON"),
        (document(relevnt=[]), "There is no field `judgements.1.relevnt`."),
        (document(query=[]), "In `judgements.1`, `query` and"),
        (document(pictures=["AAAA"]), "judgements.1.pictures"),
        (document(pictures=["é"]), "judgements.1.pictures"),
        (document(shown=[{"sha256": "\ud800"}]), "judgements.1.shown.0.sha256"),
        (document().replace('"version": 1', '"version": 4'), "Upgrade"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "not a feedback file"),
        (" ", "empty"),
    ]:
        status, detail = api.refusal("POST", "/lenses/default/import", files={"file": ("f", content)})
        assert (status, cause in detail) == (422, True), detail
    assert marks(api) == []
