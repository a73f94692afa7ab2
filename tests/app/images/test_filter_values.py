"""The values that filters offer, how those match, and what tagging says that it changed."""

import json

import pytest

from tests.metadata import bag, xmp
from tests.pictures import picture, pictures
from tests.shots import jpeg

pytestmark = pytest.mark.on_both_stores


def passing(api, where=None, **shorthands):
    page = api.get("/images", where=json.dumps(where or {}), order="asc", **shorthands)
    assert page["total"] == len(page["items"])
    return [image["id"] for image in page["items"]]


def counts(api, route, **among):
    return {item["name"]: item["count"] for item in api.get(route, **among)["items"]}


def test_tags_and_cameras_match_whatever_their_case(api):
    api.upload(
        {f"{n}.jpg": jpeg(n, camera=name) for n, name in enumerate(["Nikon D5", "NIKON D5", "Nikon D50"])}
    )
    tags = {1: ["Straße", "ΟΔΟΣ", "Été", "été"], 2: ["STRASSE", "οδος", "Étés"], 3: ["Strass", "ete", "ÉTÉ"]}
    for image_id, its in tags.items():
        api.post("/images/tag", ids=[image_id], add=its)
    assert (
        passing(api, tag="strasse") == passing(api, tag="Οδοσ") == passing(api, camera="nikon d5") == [1, 2]
    )
    assert passing(api, {"tag": {"$ne": "éTé"}}) == [2]
    assert passing(api, {"tag": {"$in": ["éTé", *map(str, range(200))]}}) == [1, 3]
    assert counts(api, "/cameras") == {"NIKON D5": 2, "Nikon D5": 2, "Nikon D50": 1}
    assert counts(api, "/tags")["été"] == 2
    assert counts(api, "/tags", camera="nikon d50") == dict.fromkeys(tags[3], 1)
    assert api.post("/collections", name="Summer", tag="éTé")["relevant"] == 2


def test_a_path_of_keywords_is_offered_and_filters_as_a_tag(api):
    paths = ["Places|France|Paris", "Places|France|Nîmes", "People|Paris"]
    packets = (xmp(body=bag("lr:hierarchicalSubject", path)) for path in paths)
    api.upload([picture(n, "JPEG", xmp=packet) for n, packet in enumerate(packets)])
    assert counts(api, "/hierarchies") == dict.fromkeys(paths, 1) | {"Places|France": 2}
    assert passing(api, tag="paris") == [1, 3] and passing(api, tag="places|france") == [1, 2]
    assert passing(api, {"tag": {"$in": ["people|paris", "NÎMES"]}}) == [2, 3]
    api.post("/trash", ids=[3])
    assert "People|Paris" not in counts(api, "/hierarchies")
    api.post("/trash/restore", ids=[3])
    assert passing(api, tag="People|Paris") == [3]
    api.post("/images/tag", ids=[1], remove=["Paris"])
    assert passing(api, tag="Places|France|Paris") == [] and passing(api, tag="Places|France") == [1, 2]
    assert "Places|France|Paris" not in counts(api, "/hierarchies")


def test_reversed_dates_are_swapped_and_no_stars_filter_nothing(api):
    api.upload([jpeg(n, f"202{n}:06:15 12:00:00") for n in (1, 2, 3)])
    assert passing(api, date_from="2022-06-15", date_to="2021-06-15") == [1, 2]
    assert passing(api, {"date": {"$lte": "2022", "$gte": "2023-06"}}) == [2, 3]
    assert passing(api, {"date": {"$gte": "2022-06", "$lte": "2022"}}) == [2]
    api.upload([picture(n, "JPEG", xmp=xmp(xmp_Rating=stars)) for n, stars in enumerate((-1, 2, 5))])
    assert passing(api, {"rating": {"$gte": 0}}) == [1, 2, 3, 4, 5, 6]
    assert passing(api, {"rating": 0}) == [1, 2, 3]
    assert passing(api, {"rating": {"$gte": 0, "$lte": 2}}) == [1, 2, 3, 5]
    assert passing(api, {"rating": {"$lte": 2}}) == [4, 5]


def test_tagging_says_what_it_changed(api):
    def tag(**change):
        return tuple(api.post("/images/tag", filter={}, **change).values())

    api.upload(pictures(3))
    api.post("/images/tag", ids=[1, 2], add=["Été", "red, dark"])
    assert tag(remove=["red", "dark"]) == (3, 0, ["dark", "red"])
    assert tag(remove=["RED, Dark", "blue"]) == (3, 2, ["blue"])
    assert tag(add=["Été"]) == (3, 1, []) and tag(add=["Été"]) == (3, 0, [])
    assert tag(add=["été"], remove=["ÉTÉ"]) == (3, 3, []) and counts(api, "/tags") == {"été": 3}


def test_the_command_says_how_many_images_changed(api, command):
    def said(*flags):
        result = command("tag", "--where", "{}", *flags, json=False)
        return result.stderr + result.stdout

    api.post("/images/tag", ids=api.upload([picture(0), picture(1)])[:1], add=["Sea"])
    assert said("--remove", "sea,sky") == (
        "No image of the set has the tag 'sea,sky'. For several tags, repeat --remove.\n"
        "Nothing changed in 2 images.\n"
    )
    assert said("--remove", "SEA") == "Changed the tags of 1 of 2 images.\n"


def test_a_tag_in_another_case_is_added_only_where_the_first_is_removed(api):
    api.upload([picture(0), picture(1)])
    api.post("/images/tag", ids=[1], add=["Nice"])
    assert api.post("/images/tag", ids=[1, 2], add=["NICE"])["changed"] == 1
    assert [api.get(f"/images/{n}")["tags"] for n in (1, 2)] == [["Nice"], ["NICE"]]
    assert api.post("/images/tag", ids=[1, 2], add=["Nice"], remove=["nice"])["changed"] == 1
    assert [api.get(f"/images/{n}")["tags"] for n in (1, 2)] == [["Nice"], ["Nice"]]
