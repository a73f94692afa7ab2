"""One suite for `Library` and `Client`."""

import csv
import inspect
import json
import socket
import zipfile
from contextlib import ExitStack

import numpy as np
import onnxruntime
import PIL.Image
import PIL.ImageOps
import pytest

import likewise
from likewise.app.api.access import Access
from likewise.app.api.application import create_app
from tests.photos import jpeg, scene
from tests.pictures import picture, pictures, write_pictures
from tests.servers import serving_app

TOKEN, READ_TOKEN = "a-token-that-may-write", "a-token-that-may-read"


@pytest.fixture(scope="module")
def guarded():
    with serving_app(app := create_app(None, Access(TOKEN, READ_TOKEN))) as url:
        yield app, url


@pytest.fixture(params=["Library", "Client"])
def opened(request, library_settings, opening, guarded):
    with ExitStack() as stack:
        if request.param == "Client":
            guarded[0].state.library = served = stack.enter_context(opening(library_settings))
            served.start()
            yield stack.enter_context(likewise.Client(guarded[1], token=TOKEN))
        else:
            urls = {name: getattr(library_settings, name) for name in ("database_url", "storage_url")}
            yield stack.enter_context(likewise.Library(library_settings.data_dir, **urls))


def ids_of(results):
    return [one.id for one in results]


def test_both_have_the_same_methods():
    def methods(kind):
        return {n: inspect.signature(m) for n, m in inspect.getmembers(kind) if not n.startswith("_")}

    assert methods(likewise.Library) == methods(likewise.Client)


@pytest.mark.on_both_stores
def test_pictures_of_any_form_are_added_and_searched_with(opened, tmp_path):
    write_pictures(tmp_path, {"<b>é.png": 0, "b.png": 1})
    path, other = tmp_path / "<b>é.png", PIL.Image.open(tmp_path / "b.png").convert("CMYK")
    given = [path, tmp_path / "absent.png", other, b"words", picture(2), str(path)]
    added = opened.add(
        given, external_ids=["A", None, "B", None, None, None], metadata=[{"size": 2}, *[None] * 5]
    )
    assert [one.status for one in added] == [
        "created",
        "rejected",
        "created",
        "rejected",
        "created",
        "duplicate",
    ]
    assert "Cannot read" in added[1].error and opened.add(b"words")[0].id is None
    first = opened.image("A")
    assert (first.id, first.name, first.metadata) == (added[0].id, "<b>é.png", {"size": 2})
    with PIL.Image.open(path) as image:
        for query in (path, str(path), path.read_bytes(), image):
            [hit] = opened.search(query, k=1)
            assert (hit.id, hit.external_id) == (first.id, "A") and hit.distance < 1e-3
    hits = opened.search(first.id)
    assert hits == opened.search(np.int64(first.id)) == opened.search(first) == opened.search(external_id="A")
    assert ids_of(opened.search(path, exclude=["A"])) == ids_of(hits)
    assert ids_of(opened.search(path, where={"external_id": "B"})) == [added[2].id]
    html = opened.search(path)[:2]._repr_html_()
    assert html.count("data:image/jpeg;base64,/9j/") == 2 and "<b>" not in html


def test_a_folder_is_imported_filtered_tagged_and_exported(opened, tmp_path):
    write_pictures(
        folder := tmp_path / "photos", {"a/1.png": 1, "a/2.png": 2, "b/3.png": 3, ".hidden/4.png": 4}
    )
    (folder / "notes.txt").write_text("no picture")
    (folder / "cut.png").write_bytes(picture(5)[:80])
    imported = opened.import_folder(folder)
    assert (imported.added, list(imported.refused)) == (3, [str(folder / "cut.png")])
    write_pictures(folder, {"b/again.png": 3})
    again = opened.import_folder(folder)
    assert (again.added, again.repeats) == (0, 1)
    opened.tag(opened.images(where={"folder": "photos/a"}), add="summer")
    opened.export_images(tmp_path / "set.zip", where={"tag": "summer"})
    with zipfile.ZipFile(tmp_path / "set.zip") as archive:
        assert sorted(archive.namelist()) == ["1.png", "2.png"]
    opened.delete(opened.images(where={"name": "1.png"}))
    opened.export_images(tmp_path / "all.csv")
    rows = csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines())
    assert sorted(row["tags"] for row in rows) == ["", "summer"]


def test_marks_refine_teach_and_fill_a_collection(opened, tmp_path):
    ids = ids_of(opened.add(pictures(20)))
    lens = opened.set_lens("näher?", descriptors=["histogram"], learner="rma", adapt_after=0)
    hits = opened.search(ids[0], 19, lens=lens.name)
    refined = opened.refine(hits, relevant=[hits[-1], hits[0]])
    refined = opened.refine(refined, irrelevant=hits[:1])
    assert refined[0].id == hits[-1].id and refined[-1].id == hits[0].id
    opened.feedback(refined, relevant=[hits[5]])
    opened.withdraw_feedback(opened.feedback(hits, clicked=hits[:1]))
    opened.export_feedback(tmp_path / "marks.json", lens.name)
    [judgement] = json.loads((tmp_path / "marks.json").read_text())["judgements"]
    assert [len(judgement[part]) for part in ("relevant", "irrelevant", "shown")] == [2, 1, 19]
    assert opened.adapt(lens.name).metric_version == opened.search(ids[0], lens=lens.name).metric_version == 1
    opened.delete_lens(lens.name)
    assert opened.lenses() == [opened.lens()]

    collection = opened.create_collection("Mine", relevant=ids[:2])
    asked = opened.questions(collection, 4)
    collection = opened.mark(collection, relevant=asked[:1], irrelevant=asked[1:])
    members = set(ids_of(opened.images(where={"collection": collection.id})))
    assert len(members) == collection.count and members & set(ids_of(asked)) == {asked[0].id}
    assert opened.collections() == [collection]
    opened.delete_collection(collection)
    assert opened.collections() == []


def test_vectors_go_in_and_the_metric_comes_out(opened, tmp_path):
    added, rows = opened.add(pictures(12)), np.random.default_rng(0).normal(size=(12, 4)).astype(np.float32)
    opened.add_vectors("mine", added[:10], rows[:10])
    assert opened.set_lens("own", descriptors=["mine"]).lacking == 2
    opened.add_vectors("mine", np.array(ids_of(added)), rows.tolist())
    assert opened.search(vectors={"mine": rows[11]}, lens="own")[0].id == added[11].id
    opened.export_onnx(tmp_path / "own.onnx", "own", width=8)
    [expected] = onnxruntime.InferenceSession(tmp_path / "own.onnx").run(None, {"mine": rows})
    ids, vectors = opened.vectors("own", width=8)
    assert ids.tolist() == ids_of(added)
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    np.testing.assert_allclose(opened.embed(picture(3)), opened.vectors()[1][3], atol=1e-4)
    opened.delete_lens("own")
    opened.delete_descriptor("mine")


def test_an_original_is_found(opened):
    added = opened.add(jpeg(scene(n)) for n in range(2))
    opened.index_originals()
    [match] = opened.find_original(PIL.ImageOps.mirror(scene(1)))
    assert (match.id, match.mirrored) == (added[1].id, True) and match.image_box == pytest.approx(
        (0, 0, 1, 1), abs=0.02
    )


def test_mistakes_raise_the_same_errors(opened, tmp_path):
    opened.add(pictures(2))
    (kept := tmp_path / "kept.onnx").write_text("as it was")
    for mistake, kind, cause in (
        (lambda: opened.search(99), likewise.NotFound, "no image with id 99"),
        (lambda: opened.search(1, lens="other"), likewise.NotFound, "no lens named 'other'"),
        (lambda: opened.image("SKU"), likewise.NotFound, "external id 'SKU'"),
        (lambda: opened.export_onnx(kept, "other"), likewise.NotFound, "no lens"),
        (lambda: opened.search(1, k=0), likewise.InvalidRequest, "`k` must be at least 1"),
        (lambda: opened.search(), likewise.InvalidRequest, "exactly one"),
        (lambda: opened.search(1.5), likewise.InvalidRequest, "whole number"),
        (lambda: opened.search(b"words"), likewise.InvalidRequest, "(?i)format|picture"),
        (lambda: opened.search(1, where={"colour": 1}), likewise.InvalidRequest, "colour"),
        (lambda: opened.delete("12"), likewise.InvalidRequest, "list of images"),
        (lambda: opened.delete_lens("default/pin"), likewise.InvalidRequest, "no slash"),
        (lambda: opened.import_folder(tmp_path / "absent"), likewise.InvalidRequest, "no folder"),
        (lambda: opened.add_vectors("v", [1, 2], [[1, 2], [3]]), likewise.InvalidRequest, "row 1 has 1"),
        (
            lambda: opened.add_vectors("v", [1, 2], [[1], [np.nan]]),
            likewise.InvalidRequest,
            "row 1 .2. holds NaN",
        ),
        (lambda: opened.export_feedback(tmp_path / "cat.jpg"), likewise.InvalidRequest, ".json or .csv"),
        (lambda: opened.delete_lens("default"), likewise.Conflict, "cannot be deleted"),
        (lambda: opened.find_original(picture(1)), likewise.Conflict, "is off"),
        (lambda: opened.close() or opened.lenses(), likewise.Conflict, "closed"),
    ):
        with pytest.raises(kind, match=cause):
            mistake()
    assert kept.read_text() == "as it was"


@pytest.mark.parametrize("opened", ["Client"], indirect=True)
def test_a_client_names_a_wrong_token_or_address_and_adds_no_model(opened, guarded):
    for token, cause in ((None, "Sign in"), (READ_TOKEN, "not change anything")):
        with likewise.Client(guarded[1], token) as client, pytest.raises(likewise.Forbidden, match=cause):
            client.add(pictures(1))
    with pytest.raises(likewise.Forbidden, match="No route takes a model"):
        opened.add_model("mine", "model.onnx")
    with pytest.raises(likewise.InvalidRequest, match="URL is like"):
        likewise.Client("localhost:8000")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with (
            likewise.Client(f"http://127.0.0.1:{closed.getsockname()[1]}") as client,
            pytest.raises(likewise.Unavailable, match="does not answer"),
        ):
            client.lenses()


def test_restoring_names_what_must_stay_in_the_trash(opened):
    added = opened.add(pictures(3), external_ids=["HAT", None, None])
    opened.delete(added)
    opened.restore(added[1:2])
    [new] = opened.add(pictures(1, start=3), external_ids=["HAT"])
    with pytest.raises(likewise.Conflict, match=r"Restored 1 image\. Image 1, .* 'HAT'"):
        opened.restore_all()
    opened.delete([new])
    with pytest.raises(likewise.Conflict, match="Image 1"):
        opened.restore_all()
    assert (ids_of(opened.images()), opened.restore([])) == ([2, 3, 4], None)
