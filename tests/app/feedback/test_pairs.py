import pytest

from tests.pictures import picture
from tests.stocking import stocked

FROM = "/lenses/default/pairs-from"


@stocked
def three_folders_of_four(api, library):
    folders = ("pets/cats", "pets/dogs", "cars")
    api.upload({f"{folders[n // 4]}/{n}.png": picture(n) for n in range(12)} | {"loose.png": picture(12)})


def grades(api, **wanted):
    return {(pair["a"], pair["b"]): pair["similarity"] for pair in api.get("/pairs", **wanted)["items"]}


@pytest.mark.on_both_stores
def test_pairs_are_listed_withdrawn_and_graded_anew(api):
    api.post("/pairs", pairs=[{"a": 2, "b": 1, "similarity": 0.8}, {"a": 3, "b": 4, "similarity": 0}])
    page = api.get("/pairs", limit=1)
    assert (page["total"], grades(api, cursor=page["next_cursor"])) == (2, {(1, 2): 0.8})
    api.call("DELETE", f"/pairs/{page['items'][0]['id']}")
    assert grades(api) == {(1, 2): 0.8}
    assert api.refusal("DELETE", f"/pairs/{page['items'][0]['id']}")[0] == 404
    api.post("/pairs", pairs=[{"a": 1, "b": 2, "similarity": 0.9}, {"a": 2, "b": 1, "similarity": 0.1}])
    assert (grades(api), api.get("/lenses/default")["new_pairs"]) == ({(1, 2): 0.1}, 1)


@pytest.mark.on_both_stores
def test_images_of_one_folder_are_similar_and_others_dissimilar(api, adapt):
    api.put_lens("default", learner="weights")
    answer = api.post(FROM, source="folders")
    made = grades(api, source="folders")
    assert (answer["labels"], answer["images"], answer["similar_pairs"]) == (3, 12, 18)
    assert answer["dissimilar_pairs"] == len(made) - 18 >= 12
    assert made == {(a, b): (a - 1) // 4 == (b - 1) // 4 for a, b in made}
    taught = adapt()
    api.post(FROM, source="folders")  # A repeat is no news.
    assert (api.get("/lenses/default"), taught["new_pairs"]) == (taught, 0)


def test_a_named_folder_takes_in_those_below_it(api):
    assert api.post(FROM, source="folders", names=["pets/", "cars"])["labels"] == 2
    made = grades(api, source="folders")
    assert made == {(a, b): (a <= 8) == (b <= 8) for a, b in made}
    status, detail = api.refusal("POST", FROM, json={"source": "folders", "names": ["cats"]})
    assert (status, "pets/cats" in detail) == (404, True)


@pytest.mark.on_both_stores
def test_an_image_with_several_tags_is_left_out_unless_names_narrow_it(api):
    api.post("/images/tag", ids=[1, 2, 3], add=["red"])
    api.post("/images/tag", ids=[3, 4, 5], add=["blue"])
    assert api.post(FROM, source="tags")["ambiguous_images"] == 1
    assert not any(3 in ends for ends in grades(api, source="tags"))
    assert api.post(FROM, source="tags", names=["red"])["ambiguous_images"] == 0
    assert grades(api, source="tags") == {(1, 2): 1, (1, 3): 1, (2, 3): 1}


@pytest.mark.on_both_stores
def test_what_the_user_said_outranks_and_outlasts_labels(api):
    api.post("/pairs", pairs=[{"a": 1, "b": 2, "similarity": 0.2}])
    api.post("/feedback", image_id=5, irrelevant=[6])
    api.post(FROM, source="folders")
    api.post("/pairs", pairs=[{"a": 3, "b": 4, "similarity": 1}])
    assert not {(1, 2), (3, 4), (5, 6)} & grades(api, source="folders").keys()
    api.call("DELETE", FROM, params={"source": "folders"})
    assert (grades(api), grades(api, source="folders")) == ({(1, 2): 0.2, (3, 4): 1}, {})
