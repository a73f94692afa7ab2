import json
import threading

import pytest

from likewise.app.common.errors import Conflict
from likewise.features.descriptors.neural.lazy import Lazy
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import NEURAL
from likewise.features.errors import ModelUnavailable
from tests.models import require_model
from tests.pictures import picture, pictures

CATS, CUPS, ROCKETS = [1, 2], [3, 4], [5, 6]
TEXT_TOWER = TEXT_TOWERS["siglip"]


@pytest.fixture
def photos(demo_folder):
    names = [f"{s}/{s}-{tint}-1.jpg" for s in ("cat", "coffee", "rocket") for tint in ("gold", "blue")]
    return {name: (demo_folder / name).read_bytes() for name in names}


@pytest.fixture
def with_words(api, library, photos):
    require_model("siglip")
    api.upload(photos)
    assert not api.put_lens("default", descriptors=["siglip"])["searches_words"]
    library.jobs.finish()
    assert api.get("/lenses/default")["searches_words"]


@pytest.mark.slow
def test_words_find_their_pictures_and_are_a_query_like_any_other(api, with_words):
    found = api.post("/search", text="  A  CAT ")
    assert sorted(hit["id"] for hit in found["items"][:2]) == CATS
    assert 1 >= found["items"][0]["closeness"] > found["items"][-1]["closeness"] == 0
    query = found["query_id"]
    assert api.get(f"/queries/{query}") == {
        "query_id": query,
        "text": "a cat",
        "colour": None,
        "examples": [],
    } | dict.fromkeys(["but", "without"])
    assert api.search(query_id=query, exclude=[1], k=1) == [2]
    assert sorted(api.search(text="a cup of coffee", k=2)) == CUPS
    assert sorted(api.search(text="a cat", filter={"folder": "rocket"})) == ROCKETS
    assert sorted(api.search(query_id=query, relevant=[5], irrelevant=CATS, k=2)) == ROCKETS
    api.call("DELETE", "/images/1")
    assert 1 not in api.search(text="a cat")
    assert len(api.search(text="é 猫 <b>'; --" + " word" * 90)) == 5
    crop = {"left": 0, "top": 0, "right": 0.5, "bottom": 1}
    for body in ({"query_id": query, "crop": crop}, {"examples": [{"query_id": query}, {"image_id": 2}]}):
        assert api.refusal("POST", "/search", json=body) == (
            422,
            "A query by words has no examples to crop, or to join with others or with more words.",
        )


@pytest.mark.slow
def test_marks_on_words_are_remembered_teach_the_lens_and_travel(api, library, with_words):
    query = api.post("/search", text="a cat")["query_id"]
    entry = api.post("/feedback", query_id=query, relevant=ROCKETS, irrelevant=CATS, shown=[1, 2, 5, 6])
    assert entry["text"] == "a cat"
    assert sorted(api.search(text="A cat", k=2)) == ROCKETS
    assert sorted(api.search(text="a cat", k=2, metric_version=0)) == CATS
    assert sorted(api.search(text="a cat", k=2, relevant=CATS, irrelevant=ROCKETS)) == CATS
    api.put_lens("default", learner="rca")
    library.jobs.finish()
    assert api.get("/lenses/default")["recipe"] == "rca"
    exported = api.request("GET", "/lenses/default/export").content
    assert json.loads(exported)["judgements"][0]["text"] == "a cat"
    assert api.request("GET", "/lenses/default/export?format=csv").headers["Likewise-Left-Out"] == "1"
    api.call("DELETE", f"/feedback/{entry['id']}")
    assert sorted(api.search(text="a cat", k=2)) == CATS
    api.post("/lenses/default/reset")
    for imported in (1, 0):
        answer = api.call("POST", "/lenses/default/import", files={"file": exported})
        assert answer["judgements"]["imported"] == imported
    assert sorted(api.search(text="a cat", k=2)) == ROCKETS


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_words_change_a_search_by_example_and_its_marks_are_remembered(api, with_words, photos):
    assert api.search(image_id=1, k=1) == [2]
    found = api.post("/search", image_id=1, but=" A  Rocket", exclude=[2])
    assert found["items"][0]["id"] in ROCKETS and len(found["items"]) == 4
    query = api.get(f"/queries/{found['query_id']}")
    assert (query["text"], query["but"], query["examples"]) == (None, "a rocket", [{"image_id": 1}])
    assert api.search(query_id=found["query_id"], but="a cup of coffee", exclude=[2])[0] in CUPS
    assert api.search(examples=[{"query_id": found["query_id"]}], k=1) == [2]
    uploaded = api.search_by(photos["cat/cat-gold-1.jpg"], but="a cup of coffee", without="a cat", k=2)
    assert sorted(hit["id"] for hit in uploaded["items"]) == CUPS
    assert sorted(api.search(text="a cat and a rocket", without="a cat", k=2)) == ROCKETS
    assert sorted(api.search(text="a cat and a rocket", without="a rocket", k=2)) == CATS

    asked = {"image_id": 1, "but": "a rocket"}
    api.call("PATCH", "/marks", params=asked, json={"relevant": CUPS, "irrelevant": ROCKETS})
    assert sorted(api.search(**asked, exclude=[2], k=2)) == CUPS
    assert api.search(**asked, exclude=[2], metric_version=0)[0] in ROCKETS
    assert sorted(api.search(text="a rocket", k=2)) == ROCKETS


@pytest.mark.slow
def test_siglip2_reads_other_languages(api, library, photos):
    require_model("siglip2")
    api.upload(photos)
    api.put_lens("default", descriptors=["siglip2"])
    library.jobs.finish()
    assert api.get("/lenses/default")["searches_words"]
    for words, expected in (("Кошка", CATS), ("eine Tasse Kaffee", CUPS), ("火箭", ROCKETS)):
        assert sorted(api.search(text=words, k=2)) == expected


def test_words_that_cannot_be_searched_for_are_refused_with_the_cause(api):
    api.upload(pictures(2))
    for body, status, cause in [
        (
            {"text": "a cat"},
            409,
            "lens set default --descriptors ccv,histogram,haralick,hog,palette,outline,siglip",
        ),
        ({"text": ""}, 422, "no words"),
        ({"text": " ?! "}, 422, "no words"),
        ({"text": "a" * 501}, 422, "500"),
        ({"text": "a cat", "image_id": 1}, 422, "exactly one"),
        ({"text": "red", "image_id": 1}, 422, "go in `but`"),
        ({"image_id": 1, "but": "red"}, 409, "Words need the descriptor siglip"),
        ({"image_id": 1, "without": "?"}, 422, "`without` has no words"),
        ({"image_id": 9, "but": "red"}, 404, "no image with id 9"),
        ({"text": "a cat", "but": "red"}, 422, "`but` needs examples"),
        ({"without": "people"}, 422, "exactly one"),
        ({"text": "a cat", "lens": "absent"}, 404, "no lens"),
    ]:
        refusal = api.refusal("POST", "/search", json=body)
        assert refusal[0] == status and cause in refusal[1], body


@pytest.fixture
def restart_text_model(monkeypatch):
    """Gives this process the text model of one that has just started, loaded by the given function."""

    def restart(load):
        for name, value in vars(Lazy(load, "the text model")).items():
            monkeypatch.setattr(TEXT_TOWER, name, value)

    return restart


def another_api():
    raise AttributeError("no enable_truncation")


def assert_only_words_fail(api):
    lens = api.wait_ready()
    assert not lens["searches_words"] and "text model cannot be loaded" in lens["error"]
    status, detail = api.refusal("POST", "/search", json={"text": "a cat"})
    assert status == 409 and "no enable_truncation" in detail and "install neural" in detail
    assert api.search(image_id=1, k=1) == [2]


@pytest.mark.slow
def test_a_text_model_that_cannot_load_fails_the_build(api, library, photos, restart_text_model):
    require_model("siglip")
    restart_text_model(another_api)
    api.upload(photos)
    api.put_lens("default", descriptors=["siglip"])
    library.jobs.finish()
    with pytest.raises(Conflict, match="no enable_truncation"):
        library.lenses.require_built()
    assert_only_words_fail(api)


@pytest.mark.slow
def test_after_a_restart_words_wait_for_the_text_model(api, library, with_words, restart_text_model):
    model, may_load = TEXT_TOWER.get(), threading.Event()
    restart_text_model(lambda: may_load.wait(60) and model)
    library.lenses.load_text_model()
    lens, tasks = api.get("/lenses/default"), api.get("/library")["tasks"]
    may_load.set()
    assert [task["title"] for task in tasks] == ["Loading the text model"]
    assert (lens["status"], lens["searches_words"]) == ("building", False)
    assert api.wait_ready()["searches_words"]

    restart_text_model(another_api)
    library.lenses.load_text_model()
    assert_only_words_fail(api)

    vars(TEXT_TOWER).update(_load=lambda: model, _retry_at=0)
    api.put_lens("default")
    library.jobs.finish()
    assert (lens := api.get("/lenses/default"))["searches_words"] and lens["error"] is None


@pytest.mark.slow
def test_a_missing_model_fails_its_own_lens_alone_until_it_is_there(api, library, monkeypatch):
    require_model("dinov2")

    def missing():
        raise ModelUnavailable("run `likewise models dinov2`")

    api.upload(pictures(3))
    with monkeypatch.context() as patch:
        patch.setitem(vars(NEURAL["dinov2"]), "_network", Lazy(missing))
        api.put_lens("subject", descriptors=["dinov2"])
        library.jobs.finish()
        assert "likewise models dinov2" in api.get("/lenses/subject")["error"]
        status, detail = api.refusal("POST", "/search", json={"image_id": 1, "lens": "subject"})
        assert status == 409 and "likewise models dinov2" in detail
        [twin] = api.upload([picture(0, "BMP")])
        assert api.search(image_id=1)[0] == twin
        library.jobs.finish()
    api.put_lens("subject")
    library.jobs.finish()
    assert api.search(image_id=1, lens="subject")[0] == twin
    assert api.get("/lenses/subject")["error"] is None
