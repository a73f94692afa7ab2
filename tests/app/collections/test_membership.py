"""Which way a change moves the members, and that a dropped product is none."""

import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

from likewise.app.shop.schemas import SyncOptions

COUNT = 60


def shade(number):
    """The colours of neighbouring numbers overlap, so that a collection has doubtful cases."""
    rng = np.random.default_rng(number)
    colour = 128 + 60 * np.cos(2 * np.pi * number / COUNT + np.array([0, 2.1, 4.2])) + rng.normal(0, 25, 3)
    buffer, pixels = io.BytesIO(), (rng.integers(-35, 35, (6, 8, 3)) + colour).clip(0, 255)
    Image.fromarray(pixels.astype(np.uint8)).resize((48, 32)).save(buffer, "PNG")
    return buffer.getvalue()


def listed(api, **wanted):
    return {image["id"] for image in api.get("/images", limit=200, **wanted)["items"]}


@pytest.mark.slow
def test_wrong_marks_let_nothing_in_and_right_marks_put_nothing_out(api, library):
    def after(**marks):
        api.post(f"/collections/{collection}/marks", **marks)
        library.jobs.finish("collect")
        return listed(api, collection=collection)

    ids = api.upload([shade(n) for n in range(COUNT)])
    library.jobs.finish()
    others_left = others_joined = 0
    for start in (0, 20, 40):
        right = ids[start : start + 16 : 2]
        collection = api.post("/collections", name=str(start), relevant=right)["id"]
        first = members = after(relevant=right)
        wrong = max(members - {*right})
        after(irrelevant=[wrong])
        assert after(unmarked=[wrong]) == first
        for wrong in sorted(members - {*right}, reverse=True)[:4]:
            before, members = members, after(irrelevant=[wrong])
            assert members <= before - {wrong}
            others_left += len(before - members - {wrong})
        # Nor does the next arrival bring in what the corrections kept out.
        late = api.upload([shade(COUNT + start + 30)])
        assert after(relevant=right) - {*late} == members
        api.post("/images/delete", ids=late)
        members -= {*late}
        for missed in [i for i in ids[start : start + 20] if i not in members][:3]:
            before, members = members, after(relevant=[missed])
            assert members >= before | {missed}
            others_joined += len(members - before - {missed})
    assert others_left and others_joined


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_a_dropped_product_is_in_no_collection_until_it_returns(api, library, tmp_path, monkeypatch):
    def sync(numbers):
        (feed := tmp_path / "feed.csv").write_text(
            "id,image_link\n" + "".join(f"p{n},{n}.png\n" for n in numbers)
        )
        library.feed_sync.run(str(feed), SyncOptions(allow_drop=True), lambda *_: None)

    def asked(path):
        return {image["id"] for image in api.get(f"{path}/questions", k=100)["items"]}

    for n in range(30):
        (tmp_path / f"{n}.png").write_bytes(shade(2 * n))
    sync(range(30))
    ids = [api.get("/images", external_id=f"p{n}")["items"][0]["id"] for n in range(30)]
    collection = api.post("/collections", name="Reds", relevant=ids[:8:2], irrelevant=ids[10:26])["id"]
    path, empty = f"/collections/{collection}", f"/collections/{api.post('/collections', name='None')['id']}"
    library.jobs.finish("collect")
    monkeypatch.setattr("likewise.app.collections.members.SMALL_LIBRARY", 0)
    whole, members = api.get(path), listed(api, collection=collection)
    kept = {ids[4], ids[6], *ids[10:26]}
    assert members - {*ids[:8:2]} and whole["estimate"]["precision_interval"][0] < 1

    sync([n for n in range(30) if ids[n] in kept])
    api.post(f"{path}/marks", relevant=ids[:1])
    left, state = {ids[4], ids[6]}, api.get(path)
    assert listed(api, collection=collection) == left
    assert listed(api, where=json.dumps({"collection": {"$exists": True}})) == left
    assert set(api.search(image_id=ids[10], filter={"collection": collection})) == left
    table = api.request("POST", "/images/csv", json={"filter": {"collection": collection}})
    assert {int(row["id"]) for row in csv.DictReader(io.StringIO(table.content.decode("utf-8-sig")))} == left
    assert (state["status"], state["count"], state["relevant"]) == ("ready", 2, 4)
    assert f"/{min(left)}/" in state["thumbnail"]
    assert state["estimate"]["precision_interval"] == state["estimate"]["recall_interval"] == [1, 1]
    assert (asked(path), asked(empty)) == (set(), kept)

    sync(range(10, 26))
    assert (api.get(path)["count"], api.get(path)["estimate"]["precision"]) == (0, None)
    sync(range(30))
    assert (api.get(path), listed(api, collection=collection)) == (whole, members)
