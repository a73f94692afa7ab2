"""Plain tables describe the library's images row by row."""

import json

import pytest

from tests.pictures import picture, write_pictures


def upload(api, seeds, **form):
    files = [("files", (f"{seed}.png", picture(seed))) for seed in seeds]
    return api.request("POST", "/images", files=files, data=form).json()


def table(api, text, saved_as="utf-8", **form):
    files = {"file": ("table", text.encode(saved_as))}
    return api.request("POST", "/catalogue", files=files, data=form).json()


def fields(api, image_id):
    image = api.get(f"/images/{image_id}")
    return image["external_id"], image["group"], image["metadata"]


def eight_products(api, _):
    metadata = [json.dumps({"sizes": ["S"], "price": n}) for n in range(8)]
    upload(api, range(8), external_id=[f"sku-{n}" for n in range(8)], group=list("ab" * 4), metadata=metadata)


with_products = pytest.mark.parametrize("fill", [eight_products], ids=["products"])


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


@with_products
def test_a_table_changes_only_its_columns_and_reports_the_rows_it_skips(api):
    answer = table(api, "file,external_id,price,note\n0.png,sku-0,,new\n3.png,sku-4,1,\nhat.png,h,1,\n")
    assert (answer["updated"], answer["skipped"], len(answer["problems"])) == (1, 2, 2)
    assert fields(api, 1) == ("sku-0", "a", {"sizes": ["S"], "note": "new"})


@with_products
def test_a_contradictory_table_changes_nothing(api):
    assert "Line 3" in table(api, "file,external_id\n0.png,x\n2.png,x\n")["detail"]
    assert fields(api, 1)[0] == "sku-0"


@with_products
def test_a_short_row_clears_nothing_and_a_cut_one_is_skipped(api):
    answer = table(api, "file,external_id,group,price\n0.png,new\n1.png,sku-1,hal")
    assert (answer["updated"], answer["skipped"]) == (1, 1)
    assert sorted(problem[:6] for problem in answer["problems"]) == ["Line 2", "Line 3"]
    assert fields(api, 1) == ("new", "a", {"sizes": ["S"], "price": 0})
    assert fields(api, 2)[1] == "b"


@pytest.mark.on_both_stores
@with_products
def test_ids_pass_between_the_images_of_a_table(api, monkeypatch):
    monkeypatch.setattr("likewise.app.shop.catalogue._ROWS_AT_ONCE", 2)
    # A ring of three, a chain that ends in a new id, and one that ends at an image that keeps its own.
    wanted = {0: "sku-1", 3: "sku-4", 1: "sku-2", 5: "sku-6", 2: "sku-0", 4: "new", 6: "sku-7"}
    answer = table(api, "file,external_id\n" + "".join(f"{n}.png,{own}\n" for n, own in wanted.items()))
    assert (answer["updated"], answer["skipped"]) == (5, 2)
    expected = ["sku-1", "sku-2", "sku-0", "sku-4", "new", "sku-5", "sku-6", "sku-7"]
    assert [fields(api, n)[0] for n in range(1, 9)] == expected


@with_products
@pytest.mark.slow
def test_a_fault_far_down_changes_nothing(api):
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


@with_products
def test_the_command_takes_a_table_that_names_images_by_their_own_ids(api, command, tmp_path):
    (path := tmp_path / "table.csv").write_text("external_id,group,note\nsku-1,,new\nsku-1,,new\nnone,a,b\n")
    done = command("catalogue", path, json=False)
    assert done.stdout == "Updated 1 image; skipped 2 rows.\n"
    assert "line 2 names the same image" in done.stderr and "is no image's external id" in done.stderr
    assert fields(api, 2) == ("sku-1", None, {"sizes": ["S"], "price": 1, "note": "new"})


@with_products
def test_a_named_column_of_own_ids_needs_no_column_of_files(api):
    text = "Code,Modell,Preis,external_id\nsku-1,mugs,,other\nsku-2,cups\nnone,a,1,\n"
    answer = table(api, text, column=["external_id=Code", "group=Modell", "price=Preis"])
    assert (answer["updated"], answer["skipped"]) == (2, 1) and "ends before `price`" in str(answer)
    assert fields(api, 2) == ("sku-1", "mugs", {"sizes": ["S"]})
    assert fields(api, 3) == ("sku-2", "cups", {"sizes": ["S"], "price": 2})
    assert table(api, "Code,note\nsku-3,new\n", column="external_id=Code")["updated"] == 1
