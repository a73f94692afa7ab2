import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from likewise.app.lenses.snapshots import Snapshots
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, aspects_among

COLOURS = {"red": "#c02818", "green": "#209038", "blue": "#2038c0"}
OUTLINES = {
    "bar": [(4, 26), (60, 26), (60, 38), (4, 38)],
    "post": [(26, 4), (38, 4), (38, 60), (26, 60)],
    "peak": [(32, 6), (58, 58), (6, 58)],
}
MIX = {"colour": 1, "shape": 3}


def thing(colour, shape):
    picture = Image.new("RGB", (64, 64), "white")
    ImageDraw.Draw(picture).polygon(OUTLINES[shape], COLOURS[colour])
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def things(api, library):
    """Red is 1 to 3, green 4 to 6 and blue 7 to 9. The bars are 1, 4 and 7."""
    api.upload({f"{colour}/{shape}.png": thing(colour, shape) for colour in COLOURS for shape in OUTLINES})
    library.jobs.finish()


def distances(api, **body):
    return {hit["id"]: hit["distance"] for hit in api.post("/search", **body)["items"]}


@pytest.mark.on_both_stores
def test_a_search_goes_by_the_aspects_that_it_names(api, things):
    assert set(api.search(image_id=1, k=2, aspects={"colour": 1})) == {2, 3}
    assert set(api.search(image_id=1, k=2, aspects={"shape": 5, "pattern": 0})) == {4, 7}
    colour, shape = (distances(api, image_id=1, aspects={name: 1}) for name in MIX)
    expected = {i: (0.25 * colour[i] ** 2 + 0.75 * shape[i] ** 2) ** 0.5 for i in colour}
    assert distances(api, image_id=1, aspects=MIX) == pytest.approx(expected, abs=1e-5)
    assert api.post("/search", image_id=1, aspects=MIX)["aspects"] == {"colour": 0.25, "shape": 0.75}
    assert (
        api.post("/search", image_id=1, aspects={"colour": 1e308, "shape": 1e308})["aspects"]["shape"] == 0.5
    )
    assert api.post("/search", image_id=1)["aspects"] is None


def test_aspects_go_with_the_other_options(api, things):
    shape = {"aspects": {"shape": 1}}
    found = api.search_by(thing("green", "post"), k=3, aspects='{"shape": 1}')
    assert {hit["id"] for hit in found["items"]} == {2, 5, 8}
    assert api.search(query_id=found["query_id"], k=1, filter={"folder": "blue"}, **shape) == [8]
    assert api.search(image_id=1, k=1, exclude=[4], **shape) == [7]
    assert set(api.search(image_id=1, min_closeness=0.5, **shape)) == {4, 7}
    assert api.search(examples=[{"image_id": 1}, {"image_id": 4}], k=1, **shape) == [7]
    assert set(api.search(image_id=1, relevant=[2], irrelevant=[4, 7], **shape)[:3]) == {2, 5, 8}
    part = {"left": 0.05, "top": 0.2, "right": 0.95, "bottom": 0.8}
    assert set(api.search(image_id=4, crop=part, k=3, aspects={"colour": 1})) == {4, 5, 6}


def test_a_learned_version_changes_no_search_by_aspects(api, things, adapt):
    before, plain = distances(api, image_id=1, aspects=MIX), distances(api, image_id=1)
    api.put_lens("default", learner="rca")
    for n in (1, 2, 3):
        api.post("/feedback", image_id=n, relevant=[n + 3, n + 6], irrelevant=[n % 3 + 1])
    assert adapt()["metric_version"] == 1
    assert distances(api, image_id=1) != plain
    assert distances(api, image_id=1, aspects=MIX) == before
    assert distances(api, image_id=1, aspects=MIX, metric_version=0) == before


def test_a_hit_tells_in_what_way_it_is_close_even_while_the_index_is_behind(
    api, library, things, monkeypatch
):
    def rated():
        return {hit["id"]: hit["aspects"] for hit in api.post("/search", image_id=1)["items"]}

    library.views.sync()
    found = rated()
    assert found[2]["colour"] > 0.5 > found[2]["shape"] >= 0
    assert 1 >= found[4]["shape"] > 0.5 > found[4]["colour"]
    itself = api.search_by(thing("red", "bar"), k=1)["items"][0]
    assert itself["aspects"] == {"colour": 1, "shape": 1}
    monkeypatch.setattr(Snapshots, "if_current", lambda *_: None)
    assert rated() == {image: pytest.approx(close, abs=2e-3) for image, close in found.items()}


@pytest.mark.on_both_stores
def test_a_colour_is_a_query_of_its_own(api, things):
    found = api.post("/search", colour="2038C0", k=3)
    query = {"query_id": found["query_id"]}
    assert {hit["id"] for hit in found["items"]} == set(api.search(k=3, **query)) == {7, 8, 9}
    assert found["aspects"] == api.post("/search", **query)["aspects"] == {"colour": 1}
    assert list(found["items"][0]["aspects"]) == ["colour"]
    assert api.get(f"/queries/{found['query_id']}")["colour"] == "#2038c0"
    swatch = api.request("GET", f"/queries/{found['query_id']}/examples/0/thumbnail").content
    assert np.allclose(Image.open(io.BytesIO(swatch)), (0x20, 0x38, 0xC0), atol=3)
    api.post("/feedback", relevant=[7], irrelevant=[1], **query)
    again = api.post("/search", colour="#2038c0")["query_id"]
    assert api.get("/marks", query_id=again)["relevant"] == [7]


def test_bad_aspects_and_colours_are_refused_with_their_cause(api, things):
    by_colour = api.post("/search", colour="#f00")["query_id"]
    api.put_lens("bare", descriptors=["haralick"])
    for body, status, cause in (
        ({"image_id": 1, "aspects": {"color": 1}}, 422, "'color' is no aspect; choose from subject"),
        ({"image_id": 1, "aspects": {"colour": -1}}, 422, "`aspects.colour` must be at least 0"),
        ({"image_id": 1, "aspects": {"colour": 0}}, 422, "a weight above 0"),
        ({"image_id": 1, "aspects": {}}, 422, "a weight above 0"),
        ({"image_id": 1, "aspects": {"subject": 1}}, 409, "likewise objects on"),
        ({"text": "a bar", "aspects": MIX}, 422, "Words have no aspects"),
        ({"image_id": 1, "but": "red", "aspects": MIX}, 422, "Words have no aspects"),
        ({"colour": "reddish"}, 422, "hexadecimal"),
        ({"colour": "#f00", "image_id": 1}, 422, "exactly one"),
        ({"colour": "#f00", "without": "bars"}, 422, "a query of its own"),
        ({"colour": "#f00", "lens": "bare"}, 409, "lens set bare --descriptors haralick,"),
        ({"query_id": by_colour, "aspects": MIX}, 422, "A colour has no shape"),
        ({"examples": [{"query_id": by_colour}]}, 422, "A query by colour has no examples"),
    ):
        found, detail = api.refusal("POST", "/search", json=body)
        assert (found, cause in detail) == (status, True), detail
    for text, cause in (("colour", "valid JSON"), ('{"colour": NaN}', "finite"), ("[1]", "JSON object")):
        form = {"files": {"file": thing("red", "bar")}, "data": {"aspects": text}}
        status, detail = api.refusal("POST", "/search/upload", **form)
        assert (status, cause in detail) == (422, True), detail


def test_an_aspect_that_is_not_built_yet_is_worth_a_retry(api, library, things):
    colour = aspects_among(DEFAULT_DESCRIPTORS)["colour"]
    api.put_lens("default", descriptors=[colour])
    library.jobs.finish()
    api.put_lens("default", descriptors=list(DEFAULT_DESCRIPTORS))
    reply = api.request("POST", "/search", json={"image_id": 1, "aspects": MIX})
    assert (reply.status_code, reply.json()["cause"]) == (409, "wait")
    assert "still describing the library's shape" in reply.json()["detail"]
    assert list(api.post("/search", image_id=1)["items"][0]["aspects"]) == ["colour"]
    library.jobs.finish()
    assert len(api.search(image_id=1, aspects=MIX)) == 8


@pytest.mark.on_both_stores
def test_a_kept_mix_ranks_as_its_search_did(api, library, things):
    usual, searched = api.get("/lenses/default"), distances(api, image_id=1, aspects=MIX)
    assert (list(usual["aspects"]), sum(usual["aspects"].values())) == (list(MIX), pytest.approx(1))
    kept = api.put_lens("kept", descriptors=usual["descriptors"], aspects=MIX)
    assert kept["aspects"] == kept["start"] == {"colour": 0.25, "shape": 0.75}
    library.jobs.finish()
    assert distances(api, image_id=1, lens="kept") == pytest.approx(searched, abs=1e-5)
    assert len({library.views.current(name).aspects.model_id for name in ("default", "kept")}) == 1
    assert api.put_lens("kept", aspects={"shape": 1})["aspects"] == {"colour": 0, "shape": 1}
    assert api.refusal("PUT", "/lenses/kept", json={"aspects": {"subject": 1}})[0] == 409
    assert api.put_lens("kept", aspects=None)["aspects"] == usual["aspects"]
    library.jobs.finish()
    assert distances(api, image_id=1, lens="kept") == pytest.approx(distances(api, image_id=1))


def test_the_commands_take_aspects_and_colours(command, things, tmp_path):
    (query := tmp_path / "query.png").write_bytes(thing("red", "bar"))
    found = command("search", query, "-k", 3, "--aspect", "shape=9", "--aspect", "colour=0.1")
    assert {hit["id"] for hit in found} == {1, 4, 7}
    assert found[0]["aspects"] == {"colour": 1, "shape": 1}
    assert {hit["id"] for hit in command("search", "--colour", "209038", "-k", 3)} == {4, 5, 6}
    assert command("lens", "set", "own", "--aspect", "colour,shape=3")["start"] == {
        "colour": 0.25,
        "shape": 0.75,
    }
    assert command("lens", "set", "own", "--aspect", "usual")["start"] is None
    for flags in (["--colour", "red"], [query, "--aspect", "colour=much"], [query, "--colour", "f00"]):
        assert command("search", *flags, json=False).exit_code == 2
