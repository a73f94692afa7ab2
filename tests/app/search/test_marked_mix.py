import io
from itertools import product

import pytest
from PIL import Image, ImageDraw

from likewise.app.lenses.snapshots import Snapshots
from likewise.app.search import blending, explore, scoring, search

COLOURS = ["#c02818", "#209038", "#2038c0", "#d0b010", "#9020a0", "#202020"]
OUTLINES = [
    [(4, 26), (60, 26), (60, 38), (4, 38)],
    [(26, 4), (38, 4), (38, 60), (26, 60)],
    [(32, 6), (58, 58), (6, 58)],
    [(6, 6), (58, 6), (32, 58)],
    [(4, 12), (12, 4), (60, 52), (52, 60)],
]
# Image 1 has the first colour and the first shape.
SAME_COLOUR, SAME_SHAPE = [2, 3, 4, 5], [6, 11, 16, 21, 26]
BY_SHAPE = {"relevant": SAME_SHAPE[:3], "irrelevant": SAME_COLOUR[:3]}


def thing(colour, outline):
    picture = Image.new("RGB", (64, 64), "white")
    ImageDraw.Draw(picture).polygon(outline, colour)
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture(autouse=True)
def things(api, library):
    """The lens goes by colour."""
    pictures = enumerate(product(COLOURS, OUTLINES), 1)
    api.upload({f"{'ab'[n % 2]}/{n:02}.png": thing(*one) for n, one in pictures})
    api.put_lens("default", aspects={"colour": 1})
    library.jobs.finish()
    library.views.sync()


def answer(api, **body):
    found = api.post("/search", **body)
    return found["aspects"], [hit["id"] for hit in found["items"]]


@pytest.mark.on_both_stores
def test_the_marks_of_a_search_find_its_mix_at_once(api):
    seen = {"exclude": [*SAME_SHAPE[:3], *SAME_COLOUR[:3]], "k": 2}
    sent = api.search_by(thing(COLOURS[0], OUTLINES[0]))["query_id"]
    for query in ({"image_id": 1}, {"examples": [{"image_id": 1}, {"query_id": sent}]}):
        mix, ids = answer(api, **query, **BY_SHAPE, **seen)
        assert mix["shape"] > 0.8 and set(ids) == set(SAME_SHAPE[3:])
    best = api.post("/search", query_id=sent, **BY_SHAPE)["items"][0]
    assert best["id"] in (1, *SAME_SHAPE) and best["closeness"] > 0.9
    assert api.search(image_id=1, relevant=SAME_SHAPE[:4], exclude=SAME_SHAPE[:4], k=1) == SAME_SHAPE[4:]
    by_colour = {"relevant": SAME_COLOUR[:3], "irrelevant": SAME_SHAPE[:3]}
    assert answer(api, image_id=1, **by_colour, exclude=seen["exclude"], k=1) == (None, SAME_COLOUR[3:])
    assert answer(api, image_id=1, aspects={"colour": 1}, **BY_SHAPE)[0] == {"colour": 1}


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_a_large_library_pages_and_filters_the_same_ranking(api, monkeypatch):
    query = {"image_id": 1, **BY_SHAPE}
    mix, ranking = answer(api, k=100, **query)
    assert mix and sorted(ranking) == list(range(2, 31))
    monkeypatch.setattr(scoring, "SMALL_LIBRARY", 0)
    monkeypatch.setattr(blending, "_FEWEST_CANDIDATES", 1)
    assert answer(api, k=3, **query) == (mix, ranking[:3])
    assert api.search(k=3, exclude=ranking[:3], **query) == ranking[3:6]
    assert api.search(k=100, exact=True, **query) == ranking
    for few in (100, 1):
        monkeypatch.setattr(search, "_FEW", few)
        folder, odd = ("a", 0) if few == 1 else ("b", 1)
        assert api.search(k=20, filter={"folder": folder}, **query) == [i for i in ranking if i % 2 == odd]


@pytest.mark.slow
def test_a_large_library_is_refined_under_the_lens_until_its_aspects_are_indexed(api, monkeypatch):
    with_mix = answer(api, image_id=1, **BY_SHAPE)
    monkeypatch.setattr(Snapshots, "if_current", lambda *_: None)
    assert answer(api, image_id=1, **BY_SHAPE) == with_mix
    monkeypatch.setattr(scoring, "SMALL_LIBRARY", 0)
    mix, ids = answer(api, image_id=1, **BY_SHAPE)
    assert mix is None and ids[0] in BY_SHAPE["relevant"] and ids != with_mix[1]


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_teach_asks_about_another_aspect_until_the_marks_have_settled_it(api, monkeypatch):
    def asked():
        page = api.get("/lenses/default/suggestions", image_id=1, results=4)["items"][0]["results"]
        return {image["id"] for image in page}

    def by_the_lens_alone():
        with monkeypatch.context() as patch:
            patch.setattr(explore, "aspects_at_hand", lambda _: None)
            return asked()

    assert (asked() - by_the_lens_alone()) & set(SAME_SHAPE)
    for query in range(6, 31, 2):
        colour = [i for i in range(6, 31) if (i - 1) // 5 == (query - 1) // 5 and i != query]
        shape = [i for i in range(6, 31) if i % 5 == query % 5 and i != query]
        api.post("/feedback", image_id=query, relevant=colour, irrelevant=shape)
    assert asked() == by_the_lens_alone()
