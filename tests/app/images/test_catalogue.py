import json
import random

import pytest

from tests.pictures import picture, pictures, write_pictures


def upload(api, seeds, **form):
    files = [("files", (f"{seed}.png", picture(seed))) for seed in seeds]
    return api.request("POST", "/images", files=files, data=form).json()


def table(api, text, saved_as="utf-8", **form):
    files = {"file": ("table", text.encode(saved_as))}
    return api.request("POST", "/catalogue", files=files, data=form).json()


def fields(api, image_id):
    image = api.get(f"/images/{image_id}")
    return image["external_id"], image["group"], image["metadata"]


@pytest.fixture
def shop(api):
    """Products a, b and c with four pictures each, and two pictures of none."""
    metadata = [json.dumps({"sizes": ["S", "M"][: 1 + n % 2], "price": n}) for n in range(12)]
    upload(
        api, range(12), external_id=[f"sku-{n}" for n in range(12)], group=list("abc" * 4), metadata=metadata
    )
    upload(api, [12, 13])


def test_hits_carry_the_fields_and_searches_look_up_and_filter_by_them(api, shop):
    [hit] = api.post("/search", external_id="sku-0", filter={"external_id": ["sku-0", "sku-1"]})["items"]
    assert (hit["id"], hit["group"], hit["metadata"]) == (2, "b", {"sizes": ["S", "M"], "price": 1})
    assert sorted(api.search(image_id=1, filter={"group": ["b"], "metadata": ["sizes=M"]})) == [2, 8]
    assert [image["id"] for image in api.get("/images", metadata="price=5")["items"]] == [6]
    assert api.refusal("POST", "/search", json={"external_id": "nope"})[0] == 404
    assert "key=value" in api.refusal("GET", "/images?metadata=price")[1]


@pytest.mark.parametrize("k", [1, 3, 20])
def test_one_hit_per_group_is_each_other_groups_nearest(api, shop, k):
    nearest = {}
    for hit in api.post("/search", image_id=1)["items"]:
        nearest.setdefault(hit["group"] or hit["id"], hit["id"])
    del nearest["a"]
    first = api.search(image_id=1, k=k, one_per_group=True)
    assert first + api.search(image_id=1, exclude=first, one_per_group=True) == list(nearest.values())
    assert len(first) == min(k, 4)


def test_a_large_group_does_not_crowd_out_the_others(api):
    upload(api, range(30), group="many")
    api.upload(pictures(2, start=30))
    assert len(api.search_by(picture(3), k=3, one_per_group=True)["items"]) == 3


def test_an_external_id_is_never_taken_from_its_image(api, shop, tmp_path):
    items = upload(api, [50, 0, 51], external_id=["sku-1", "other", ""])["items"]
    assert [item["status"] for item in items] == ["rejected", "rejected", "created"]
    assert "PUT /images/2/file" in items[0]["error"]
    assert len(list((tmp_path / "library").glob("originals/*/*"))) == 15
    assert api.refusal("PATCH", "/images/1", json={"external_id": "sku-1"})[0] == 409
    api.call("PATCH", "/images/1", json={"group": None, "metadata": {"new": True}})
    assert fields(api, 1) == ("sku-0", None, {"new": True})
    assert api.get("/images", metadata="price=0")["total"] == 0


def test_a_duplicate_fills_in_fields_and_overwrites_none(api):
    upload(api, [1], group="a")
    assert "another group" in upload(api, [1], group="b")["detail"]
    assert upload(api, [1], group="a", external_id="x")["items"][0]["status"] == "duplicate"
    assert fields(api, 1) == ("x", "a", {})


def test_every_file_of_a_full_upload_can_carry_all_fields(api):
    form = {name: [""] * 1000 for name in ("external_id", "group", "metadata")}
    assert (
        len(api.request("POST", "/images", files=[("files", ("a", b""))] * 1000, data=form).json()["items"])
        == 1000
    )


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({"external_id": "one"}, "2 files, but 1 values"),
        ({"metadata": "[1]"}, "JSON object"),
        ({"metadata": '{"a": NaN}'}, "NaN"),
        ({"metadata": '{"a": "\\ud800"}'}, "not Unicode"),
        ({"metadata": json.dumps({"a": "x" * 20_000})}, "16,000 bytes"),
        ({"group": "x" * 201}, "200 characters"),
    ],
)
def test_bad_fields_refuse_the_upload(api, form, words):
    assert words in upload(api, [1, 2], **form)["detail"]
    assert api.get("/images")["total"] == 0


def test_a_replaced_picture_keeps_everything_else(api, shop, tmp_path):
    entry = api.post("/feedback", image_id=1, relevant=[2])
    before = api.get("/images/1")
    after = api.call("PUT", "/images/1/file", files={"file": ("x", picture(77, "JPEG"))})
    assert (after["name"], after["external_id"], after["format"]) == ("0.png", "sku-0", "JPEG")
    assert after["thumbnail"] != before["thumbnail"]
    assert api.search_by(picture(77), k=1)["items"][0]["id"] == 1
    assert api.get(f"/feedback/{entry['id']}") == entry
    assert not list((tmp_path / "library").glob(f"originals/*/{before['sha256']}"))
    for content, status in ((picture(1), 409), (b"words", 422)):
        assert api.refusal("PUT", "/images/1/file", files={"file": ("x", content)})[0] == status
    assert [api.request("GET", f"/images/{n}/file").content for n in (1, 2)] == [
        picture(77, "JPEG"),
        picture(1),
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,external_id,group,Brand Name\n0.png,007,hats,Café\n", "utf-8"),
        ("My shop\r\n\r\nFile;External ID;Group;Brand Name\r\n0.png; 007 ;hats;Café\r\n;;;\r\n", "cp1252"),
        ("file\texternal_id\tgroup\tbrand_name\n0.png\t007\thats\tCafé", "utf-16"),
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(api, text, encoding):
    upload(api, [0])
    assert table(api, text, encoding) == {"updated": 1, "skipped": 0, "problems": []}
    assert fields(api, 1) == ("007", "hats", {"brand_name": "Café"})


def test_a_table_changes_only_its_columns_and_reports_the_rows_it_skips(api, shop):
    answer = table(api, "file,external_id,price,note\n0.png,sku-0,,new\n3.png,sku-4,1,\nhat.png,h,1,\n")
    assert (answer["updated"], answer["skipped"], len(answer["problems"])) == (1, 2, 2)
    assert fields(api, 1) == ("sku-0", "a", {"sizes": ["S"], "note": "new"})


def test_a_contradictory_table_changes_nothing(api, shop):
    assert "Line 3" in table(api, "file,external_id\n0.png,x\n2.png,x\n")["detail"]
    assert fields(api, 1)[0] == "sku-0"


@pytest.mark.on_both_stores
def test_text_that_no_index_takes_is_kept_and_filtered_by(api):
    rng = random.Random(0)
    noise = "".join(chr(rng.randrange(0x1F300, 0x1F600)) for _ in range(990))
    [image_id, _] = api.upload({f"{noise}/a.png": picture(1), "b.png": picture(2)})
    metadata = {"long": noise, "nul\0": "a\0b", noise: "key"}
    assert api.call("PATCH", f"/images/{image_id}", json={"metadata": metadata})["metadata"] == metadata
    for key, value in metadata.items():
        assert api.search(image_id=2, filter={"metadata": [f"{key}={value}"]}) == [image_id]


def test_a_short_row_clears_nothing_and_a_cut_one_is_skipped(api, shop):
    answer = table(api, "file,external_id,group,price\n0.png,new\n1.png,sku-1,hal")
    assert (answer["updated"], answer["skipped"]) == (1, 1)
    assert sorted(problem[:6] for problem in answer["problems"]) == ["Line 2", "Line 3"]
    assert fields(api, 1) == ("new", "a", {"sizes": ["S"], "price": 0})
    assert fields(api, 2)[1] == "b"


@pytest.mark.on_both_stores
def test_ids_pass_between_the_images_of_a_table(api, shop, monkeypatch):
    monkeypatch.setattr("likewise.app.shop.catalogue._ROWS_AT_ONCE", 2)
    # A ring of three, a chain that ends in a new id, and one that ends at an image that keeps its own.
    wanted = {0: "sku-1", 3: "sku-4", 1: "sku-2", 5: "sku-6", 2: "sku-0", 4: "new", 6: "sku-7"}
    answer = table(api, "file,external_id\n" + "".join(f"{n}.png,{own}\n" for n, own in wanted.items()))
    assert (answer["updated"], answer["skipped"]) == (5, 2)
    expected = ["sku-1", "sku-2", "sku-0", "sku-4", "new", "sku-5", "sku-6", "sku-7"]
    assert [fields(api, n)[0] for n in range(1, 9)] == expected


def test_a_fault_far_down_changes_nothing(api, shop):
    rows = "".join(f"{n}.png,new\n" for n in range(1200))
    for last in ("0.png,other\n", "x.png,a,b\n", f"x.png,{'x' * 16_000}\n"):
        assert "Line 1202" in table(api, f"file,note\n{rows}{last}")["detail"]
    assert "note" not in fields(api, 1)[2]


def test_merged_metadata_stays_within_its_limit(api):
    upload(api, [0], metadata=json.dumps({"a": "x" * 9000}))
    [problem] = table(api, f"file,b\n0.png,{'y' * 9000}\n")["problems"]
    assert "16,000 bytes" in problem
    assert list(fields(api, 1)[2]) == ["a"]
    assert table(api, f"file,a,b\n0.png,,{'y' * 9000}\n")["updated"] == 1


def test_a_named_encoding_is_used(api):
    upload(api, [0, 1])
    text = "file,цвет\n0.png,красный\n"
    assert "`encoding`" in table(api, text, "cp1251")["detail"]
    table(api, text, "cp1251", encoding="windows-1251")
    assert fields(api, 1)[2] == {"цвет": "красный"}
    marks = {"file": ("marks", "query,image,relevant,цвет\n0.png,1.png,yes,\n".encode("cp1251"))}
    answer = api.call("POST", "/lenses/default/import", files=marks, data={"encoding": "cp1251"})
    assert (answer["judgements"]["imported"], answer["problems"]) == (1, ["The column `цвет` was ignored."])


@pytest.mark.on_both_stores
def test_a_row_finds_its_image_by_the_end_of_any_of_its_paths(api, library, tmp_path):
    seeds = {"sku1/front.png": 1, "sku11/front.png": 2, "sku2/front.png": 3, "sku3/side.png": 3}
    seeds |= {f"all/{n}/logo.png": 4 for n in range(25)} | {f"all/{n}/box.png": 5 for n in range(25)}
    write_pictures(tmp_path / "shop", seeds | {"all/z/box.png": 6})
    library.folders.run(tmp_path / "shop")

    def described(path):
        answer = table(api, f"file,note\n{path},{path}\n")
        return answer["problems"] or api.get("/images", metadata=f"note={path}")["items"][0]["id"]

    assert described("sku2/front.png") == described("sku3/side.png") == described("side.png")
    assert described("sku1/front.png") == described(r"C:\shop\sku1\front.png") != described("sku11/front.png")
    assert described("logo.png") == described("7/logo.png")
    assert "ambiguous: 3 images" in described("front.png")[0]
    assert "ambiguous" in described("box.png")[0]
    assert "not in the library" in described("ku1/front.png")[0]


@pytest.mark.on_both_stores
def test_a_comparison_is_refused_unless_the_library_has_such_text(api):
    upload(api, [0, 1], metadata=json.dumps({"price": 5, "age<": "3", "size": "<5", "url": "a?b=c"}))
    operators = ["<=", ">=", "<", ">", "!=", "==", "=<", "=>", "~=", " = ", "[lte]=", "__gt=", "=lt:"]
    for condition in (f"price{operator}5" for operator in operators):
        picked = {"metadata": [condition]}
        for status, detail in (
            api.refusal("GET", "/images", params=picked),
            api.refusal("POST", "/search", json={"image_id": 1, "filter": picked}),
            api.refusal("POST", "/search/upload", files={"file": ("q", picture(0))}, data=picked),
        ):
            assert (status, "key=value" in detail) == (422, True), condition
    totals = {"age<=3": 2, "age<=4": 0, "size=<5": 2, "size=<6": 0, "url=a?b=c": 2, "price_$=1": 0, "no=1": 0}
    assert {condition: api.get("/images", metadata=condition)["total"] for condition in totals} == totals
