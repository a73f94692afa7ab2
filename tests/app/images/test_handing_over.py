"""Contact sheets, ranked tables, kept folders, and the names of downloads."""

import base64
import json
import re
import zipfile

import pytest

from likewise.app.common.errors import InvalidRequest
from tests.app.images.test_sets import rows_of, unzipped
from tests.pictures import picture, pictures, write_pictures
from tests.shots import jpeg, raw


def export(api, kind, **body):
    reply = api.request("POST", f"/images/{kind}", json=body)
    assert reply.status_code == 200, reply.text
    return reply


def names_on(page):
    return re.findall(r'<p class="name">(.*?)</p>', page)


@pytest.mark.on_both_stores
def test_a_search_is_handed_over_in_its_order_with_its_query(api, library):
    files = {"cat.png": picture(0), "<script>.png": picture(1), "a.dng": raw(2), "a.jpg": jpeg(2)}
    query, odd, its_raw, paired = api.upload(files)
    found = {"ids": [paired, odd, paired], "closeness": [0.9, None, 0.1], "with_partners": True}
    found["query"] = {"image_ids": [query, 99, "gone"], "query_ids": ["expired"], "but": "red"}
    table = export(api, "csv", **found)
    assert table.headers["Content-Disposition"] == 'attachment; filename="Like cat, but red.csv"'
    ranks = [(int(row["id"]), row["rank"], row["closeness"]) for row in rows_of(table.content)]
    assert ranks == [(paired, "1", "0.9"), (its_raw, "1", "0.9"), (odd, "2", "")]

    page = export(api, "html", **found).text
    assert names_on(page) == ["a.jpg and a.dng", "&lt;script&gt;.png"]
    assert "<h1>Like cat, but red</h1>" in page and "90% close" in page and "2021-07-04" in page
    thumbnails = [api.request("GET", f"/images/{i}/thumbnail").content for i in (query, paired, odd)]
    assert [
        base64.b64decode(s) for s in re.findall(r'src="data:image/jpeg;base64,(.*?)"', page)
    ] == thumbnails
    assert not re.search(r"<script|href=|url\(|https?:", re.sub(r'src="data:.*?"', "", page))

    library.jobs.finish()
    outside = api.search_by(picture(9))["query_id"]
    assert export(api, "html", ids=[odd], query={"query_ids": [outside]}).text.count("<img") == 2
    assert "each of the ids" in api.refusal("POST", "/images/csv", json={"ids": [odd], "closeness": []})[1]


def test_a_collection_has_each_members_chance_and_its_name(twenty_images, api, library):
    made = api.post("/collections", name='../Café "1"', relevant=[3, 4], irrelevant=[5])
    api.call("PATCH", f"/collections/{made['id']}", json={"threshold": 0.05})
    library.jobs.finish()
    table = export(api, "csv", filter={"collection": made["id"]})
    names = """filename="_Caf_ _1_.csv"; filename*=UTF-8''_Caf%C3%A9%20_1_.csv"""
    assert table.headers["Content-Disposition"] == f"attachment; {names}"
    chances = {int(row["id"]): float(row["chance"]) for row in rows_of(table.content)}
    assert chances.pop(3) == chances.pop(4) == 1 and chances and all(0.05 <= c < 1 for c in chances.values())
    page = export(api, "html", filter={"where": {"collection": made["id"]}}).text
    shown = [int(percent) for percent in re.findall(r"(\d+)% likely", page)]
    assert shown == sorted([100, 100, *(round(100 * c) for c in chances.values())], reverse=True)


def test_a_sheet_has_a_limit_in_which_a_pair_counts_once(api, monkeypatch):
    monkeypatch.setattr("likewise.app.common.limits.SHEET_PICTURES", 2)
    api.upload({"a.dng": raw(1), "a.jpg": jpeg(1), "b.dng": raw(2), "b.jpg": jpeg(2)})
    assert names_on(export(api, "html", filter={}).text) == ["a.jpg and a.dng", "b.jpg and b.dng"]
    api.upload(pictures(1))
    status, detail = api.refusal("POST", "/images/html", json={"filter": {}})
    assert status == 413 and "at most 2 pictures" in detail


def test_a_zip_keeps_folders_under_safe_names(api):
    expected = {
        "a/b/1.png": "a/b/1.png",
        "A/B/1.PNG": "A/B/1 (2).PNG",
        "x.png": "x.png",
        "x.png/2.png": "x.png_/2.png",
        "C:/nul/end. /..\\../3.png": "C_/_nul/end/_/3.png",
    }
    ids = api.upload({name: picture(n) for n, name in enumerate(expected)})
    assert list(unzipped(export(api, "zip", ids=ids, keep_folders=True))) == list(expected.values())


def test_a_copy_keeps_its_folders_but_never_inside_an_imported_one(command, tmp_path):
    command("import", write_pictures(tmp_path / "photos", {"x/a.png": 0, "y/a.png": 1}))
    assert command("export", "copy", tmp_path / "out", "--keep-folders")["written"] == 2
    assert (tmp_path / "out/photos/y/a.png").read_bytes() == picture(1)
    assert command("export", "copy", tmp_path / "out", "--keep-folders")["already_there"] == 2
    command("tag", "--add", "kept", "--where", "{}")
    with pytest.raises(InvalidRequest, match="lies in the imported folder"):
        command("export", "xmp", tmp_path, "--keep-folders")
    assert not list((tmp_path / "photos").rglob("*.xmp"))


def test_the_command_line_hands_a_search_over(command, tmp_path):
    command("import", folder := write_pictures(tmp_path / "photos", {f"{n}.png": n for n in range(4)}))
    hits = command("search", folder / "2.png")
    assert command("search", folder / "2.png", "--export", tmp_path)["file"] == str(tmp_path / "Like 2.html")
    assert names_on((tmp_path / "Like 2.html").read_text()) == [hit["name"] for hit in hits]
    command("search", folder / "2.png", "--export", tmp_path / "all.zip", "--keep-folders")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert "photos/2.png" in archive.namelist()
    command("export", "csv", tmp_path, "--ids", json.dumps(hits), "--title", "a/b")
    ranks = [
        (int(row["rank"]), float(row["closeness"])) for row in rows_of((tmp_path / "a_b.csv").read_bytes())
    ]
    assert ranks == [(n, hit["closeness"]) for n, hit in enumerate(hits, 1)]


def test_results_by_date_are_listed_so_and_exported_by_rank(api, command, tmp_path):
    api.upload({f"{n}.jpg": jpeg(n, f"202{n}:06:15 12:00:00") for n in range(5)})
    (query := tmp_path / "query.png").write_bytes(picture(3))
    nearest, oldest = command("search", query), command("search", query, "--sort", "oldest")
    assert [hit["date"][:4] for hit in oldest] == [f"202{n}" for n in range(5)]
    table = command("search", query, "--sort", "newest", json=False).stdout.splitlines()
    assert table[0].split()[1] == "date" and "2024-06-15" in table[1]
    command("search", query, "--sort", "oldest", "--export", tmp_path / "a.csv")
    command("export", "csv", tmp_path / "b.csv", "--ids", json.dumps(oldest))
    for name in ("a.csv", "b.csv"):
        assert [int(row["id"]) for row in rows_of((tmp_path / name).read_bytes())] == [
            h["id"] for h in nearest
        ]
