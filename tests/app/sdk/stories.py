"""What users do in Python. Each story starts from an empty library, and runs on `Library` and on `Client`."""

import csv
import json
import os
import zipfile

import numpy as np
import onnxruntime
import PIL.Image
import PIL.ImageOps
import pytest

import likewise
from tests import scenes, shots
from tests.metadata import xmp
from tests.models import require_model
from tests.photos import jpeg, scene
from tests.pictures import picture, pictures, write_pictures

STORIES = []


def story(function):
    STORIES.append(function)
    return function


def ids_of(results):
    return [one.id for one in results]


@story
def pictures_of_any_form_are_added_and_searched_with(opened, tmp_path):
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
    with PIL.Image.open(path) as image, path.open("rb") as file:
        for query in (path, str(path), path.read_bytes(), image, file):
            [hit] = opened.search(query, k=1)
            assert (hit.id, hit.external_id) == (first.id, "A") and hit.distance < 1e-3
    hits = opened.search(first.id)
    assert hits == opened.search(np.int64(first.id)) == opened.search(first) == opened.search(external_id="A")
    assert ids_of(opened.search(path, exclude=["A"])) == ids_of(hits)
    assert ids_of(opened.search(path, where={"external_id": "B"})) == [added[2].id]
    html = opened.search(path)[:2]._repr_html_()
    assert html.count("data:image/jpeg;base64,/9j/") == 2 and "<b>" not in html


@story
def a_folder_is_imported_filtered_tagged_and_exported(opened, tmp_path):
    write_pictures(
        folder := tmp_path / "photos", {"a/1.png": 1, "a/2.png": 2, "b/3.png": 3, ".hidden/4.png": 4}
    )
    (folder / "notes.txt").write_text("no picture")
    (folder / "cut.png").write_bytes(picture(5)[:80])
    imported = opened.import_folder(folder)
    assert (imported.added, list(imported.refused)) == (3, [str(folder / "cut.png")])
    assert opened.lens().status == "ready"
    write_pictures(folder, {"b/again.png": 3})
    again = opened.import_folder(folder)
    assert (again.added, again.repeats) == (0, 1)
    opened.tag(opened.images(where={"folder": "photos/a"}), add="summer")
    assert opened.tag(opened.images(), remove="winter").changed == 0
    assert opened.tags(where={"folder": "photos/b"}) == opened.cameras() == opened.hierarchies() == {}
    hits = opened.search(opened.describe(next(opened.images()), external_id="first"))
    sheet = opened.export_images(tmp_path, hits, kind="html")
    assert sheet.name.startswith("Like ") and sheet.read_text().count("% close</span>") == len(hits)
    assert opened.export_images(tmp_path, hits, kind="csv", title="Größe 1%") == tmp_path / "Größe 1%.csv"
    assert "rank,closeness" in (tmp_path / "Größe 1%.csv").read_text()
    with zipfile.ZipFile(opened.export_images(tmp_path, kind="zip", keep_folders=True)) as archive:
        assert "photos/a/1.png" in archive.namelist()
    opened.export_images(tmp_path / "set.zip", where={"tag": "summer"})
    with zipfile.ZipFile(tmp_path / "set.zip") as archive:
        assert sorted(archive.namelist()) == ["1.png", "2.png"]
    opened.delete(opened.images(where={"name": "1.png"}))
    opened.export_images(tmp_path / "all.csv")
    rows = csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines())
    assert sorted(row["tags"] for row in rows) == ["", "summer"]


@story
def results_come_by_date_and_are_exported_by_rank(opened, tmp_path):
    ids = [one.id for one in opened.add([shots.jpeg(n, f"202{n}:06:15 12:00:00") for n in range(5)])]
    oldest = opened.search(picture(3), sort="date", order="asc")
    assert [hit.id for hit in oldest] == ids and (oldest[0].date.year, oldest.total) == (2020, 5)
    assert [hit.id for hit in opened.refine(oldest)] == ids
    rows = csv.DictReader(
        opened.export_images(tmp_path / "a.csv", oldest).read_text("utf-8-sig").splitlines()
    )
    assert [int(row["id"]) for row in rows] == [hit.id for hit in opened.search(picture(3))]


@story
def marks_refine_teach_and_fill_a_collection(opened, tmp_path):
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


@story
def aspects_are_named_and_kept(opened, tmp_path):
    first, *_ = opened.add(pictures(8))
    hits = opened.search(first, aspects={"colour": np.float32(3), "shape": 1})
    assert hits.aspects == {"colour": 0.75, "shape": 0.25} and set(hits[0].aspects) == set(hits.aspects)
    assert opened.refine(hits, relevant=hits[-1:]).aspects == hits.aspects
    assert opened.search(picture(0), aspects="shape").aspects == {"shape": 1}
    assert opened.query(opened.search(colour="#a31").query_id).colour == "#aa3311"
    assert opened.set_lens("kept", aspects=hits.aspects).aspects == hits.aspects
    assert ids_of(opened.search(first, lens="kept")) == ids_of(hits)
    assert opened.set_lens("kept", aspects={}).start is None
    with pytest.raises(likewise.InvalidRequest, match="is a name, or weights"):
        opened.search(first, aspects=["colour"])


@story
def vectors_go_in_and_the_metric_comes_out(opened, tmp_path):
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


@story
def an_original_is_found(opened, tmp_path):
    added = opened.add(jpeg(scene(n)) for n in range(2))
    opened.index_originals()
    [match] = opened.find_original(PIL.ImageOps.mirror(scene(1)))
    assert (match.id, match.mirrored) == (added[1].id, True) and match.image_box == pytest.approx(
        (0, 0, 1, 1), abs=0.02
    )


@story
def mistakes_raise_the_same_errors(opened, tmp_path):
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
        (lambda: opened.search([1, 2]), likewise.InvalidRequest, "examples="),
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


@story
def restoring_names_what_must_stay_in_the_trash(opened, tmp_path):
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


@story
def a_catalogue_is_kept(opened, tmp_path):
    hat = opened.upsert(picture(0), "HAT", group="hats", metadata={"price": 5})
    assert opened.upsert(picture(1), "HAT").id == hat.id and opened.picture("HAT") == picture(1)
    assert opened.replace("HAT", picture(2)).group == "hats" and opened.picture(hat) == picture(2)
    assert {opened.picture(hat, size)[:2] for size in ("thumbnail", "preview")} == {b"\xff\xd8"}
    described = opened.describe("HAT", group=None, metadata_changes={"sale": True})
    assert (described.group, described.metadata) == (None, {"price": 5, "sale": True})
    (tmp_path / "table.csv").write_text("external_id,colour\nHAT,red\n")
    assert opened.import_catalogue(tmp_path / "table.csv").updated == 1
    assert opened.image(hat).metadata["colour"] == "red"


@story
def files_of_a_folder_are_found_deleted_and_admitted(opened, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"b.png": 1, "a/1.png": 2, "a/same.png": 2, "c.png": 3})
    (folder / "cut.png").write_bytes(picture(5)[:80])
    opened.import_folder(folder)
    in_place = isinstance(opened, likewise.Library)  # `Client` uploads.
    [hit] = opened.search(folder / "b.png", 1)
    assert (hit.folder, hit.path) == ("photos", folder / "b.png" if in_place else None)
    assert opened.image(hit).path == hit.path and opened.folders() == {"photos": 3, "photos/a": 1}
    assert next(opened.images(sort="name", order="desc")).name == "c.png"
    assert list(opened.refused_files()) == ["photos/cut.png"] * in_place
    assert len(list(opened.identical_files())) == in_place
    opened.delete([hit])
    assert ids_of(opened.trash()) == [hit.id] and "base64,/9j/" in opened.trash()._repr_html_()
    assert list(opened.deleted_files()) == ["photos/b.png"] * in_place and opened.admit().added == in_place
    first, second, *_ = opened.images()
    opened.delete([first])
    assert opened.restore_all() == (1 if in_place else 2)  # `admit` took no upload out of the trash.
    opened.delete([first])
    opened.empty_trash([first])
    opened.delete([second], for_good=True)
    opened.empty_trash()
    assert (opened.status().images, opened.trash()) == (1, [])


@story
def several_examples_and_a_crop_are_queries(opened, tmp_path):
    added = opened.add(pictures(8))
    hits = opened.search(examples=[added[0], picture(1)], exact=True)
    assert hits[0].id == added[1].id and added[0].id not in ids_of(hits)
    assert [one.image_id for one in opened.query(hits.query_id).examples] == [added[0].id, None]
    assert opened.query_picture(hits.query_id, 1)[:2] == b"\xff\xd8"
    half = (0, 0, 0.5, 1)
    assert ids_of(opened.search(added[2], crop=half)) == ids_of(opened.search(picture(2), crop=half))
    assert ids_of(opened.search(picture(3), min_closeness=0.99)) == [added[3].id]
    assert sorted(ids_of(opened.map().items)) == ids_of(added)
    for found in (hits, opened.search(added[0])):
        opened.feedback(found, relevant=found[:1])
        opened.change_marks(found, irrelevant=found[1:2])
        assert (marks := opened.marks(found)).relevant == [found[0].id] and marks.irrelevant == [found[1].id]


@story
def labels_and_pairs_teach_a_lens(opened, tmp_path):
    added = opened.add(pictures(12))
    opened.set_lens("default", learner="rca", adapt_after=0)
    opened.tag(added[:6], add="one")
    opened.tag(added[6:], add="other")
    assert opened.tags() == {"one": 6, "other": 6} and opened.add_labels("tags").labels == 2
    opened.add_pairs([(added[0], added[1], np.float32(1)), (added[0].id, added[7].id, 0)])
    opened.withdraw_pair(next(opened.pairs()))
    assert [pair.similarity for pair in opened.pairs()] == [1]
    assert opened.adapt().metric_version == 1 and [one.active for one in opened.versions()] == [False, True]
    assert opened.job(1).state == "done"
    assert (opened.pin(0).metric_version, opened.pin(None).metric_version) == (0, 1)
    assert opened.start_experiment().experiment.ended_at is None
    assert opened.stop_experiment().experiment == opened.traffic().experiment
    opened.withdraw_labels("tags")
    assert list(opened.pairs(source="tags")) == []

    [offered] = opened.suggestions(k=1, results=2)
    said = opened.feedback(opened.search(offered), relevant=offered.results)
    assert list(opened.list_feedback()) == [opened.read_feedback(said)]
    opened.export_feedback(tmp_path / "marks.csv")
    assert opened.reset_lens("default").judgements == 0
    assert opened.import_feedback(tmp_path / "marks.csv").judgements.imported == 1
    opened.pause()
    assert opened.recognise_objects(False).status == "ready" and opened.status().objects == "declined"


@story
def a_collection_shows_its_questions_and_travels(opened, tmp_path):
    added = opened.add(pictures(12))
    opened.tag(added[:2], add="mine")
    first = opened.mark(opened.create_collection("First", tag="mine"), irrelevant=added[2:4])
    assert opened.questions(first, 3)._repr_html_().count("base64,/9j/") == 3
    opened.export_collection(tmp_path / "marks.csv", first)
    second = opened.change_collection(opened.create_collection("Second"), name="Copy", threshold=0.9)
    assert (second.name, second.threshold, second.precision) == ("Copy", 0.9, None)
    assert opened.import_collection(tmp_path / "marks.csv", second).imported == 4
    assert opened.collection_marks(second) == opened.collection_marks(first)
    assert opened.teach_lens(first).similar_pairs > 0


@story
def files_bring_their_dates_and_sidecars(opened, tmp_path):
    paths = {}
    for n, folder in enumerate(("one", "two", "three")):
        (tmp_path / folder).mkdir()
        for name, content in (("a.xmp", xmp(folder)), ("a.png", picture(n)), ("lost.xmp", xmp("lost"))):
            (path := paths.setdefault((folder, name), tmp_path / folder / name)).write_bytes(content)
            os.utime(path, (1e9, 1e9))
    added = opened.add(list(paths.values())[:6])
    assert [one.status for one in added] == ["sidecar", "created", "rejected"] * 2
    assert opened.import_folder(tmp_path / "three").refused == {}
    assert [image.tags for image in opened.images()] == [["one"], ["two"], ["three"]]
    assert {(image.date_source, image.date.timestamp()) for image in opened.images()} == {("file", 1e9)}


@story
def duplicates_are_dismissed_and_merged(opened, tmp_path):
    large, small, _ = opened.add([jpeg(scene(0)), scene(0).reduce(2), jpeg(scene(1))])
    [group] = opened.duplicates()
    assert ids_of(group) == [large.id, small.id]
    opened.dismiss(group)
    assert opened.duplicates() == []
    assert list(map(ids_of, opened.dismissed())) == [ids_of(group)]
    opened.dismiss(group, False)
    assert opened.dismissed() == []
    opened.tag([small], add="summer")
    assert opened.merge(group[0], opened.duplicates()[0][1:]).tags == ["summer"]
    assert list(opened.edits()) == []


@story
def raw_vectors_come_out_as_they_went_in(opened, tmp_path):
    added, rows = opened.add(pictures(3)), np.arange(6, dtype=np.float32).reshape(3, 2)
    opened.add_vectors("mine", added, rows)
    ids, raw = opened.raw_vectors("mine")
    assert ids.tolist() == ids_of(added) and raw.tolist() == rows.tolist()
    sizes = {one.name: one.size for one in opened.descriptors()}
    assert opened.raw_vectors("histogram")[1].shape == (3, sizes["histogram"])


def a_thing_is_found_marked_and_collected(opened, tmp_path):
    """It needs the model, so it is not among the quick `STORIES`."""
    require_model("dinov2-fast")
    shown = [("cat", 1), ("cat", 2), ("cat", 3), ("cup", 4), (None, 5)]
    first, second, third, cup, _ = ids_of(opened.add([scenes.scene_with(*one) for one in shown]))
    with pytest.raises(likewise.Conflict, match="likewise regions on"):
        opened.search(first, inside=True)
    opened.index_regions()
    assert opened.regions(first) and opened.regions(scenes.scene_with("cat", 6))
    hits = opened.search(first, crop=np.array(scenes.place(1)), inside=True)
    assert sorted(ids_of(hits[:2])) == [second, third] and "border" in hits._repr_html_()
    assert scenes.is_at(hits[0].box, scenes.place(hits[0].id))
    moved = {third: (0.5, 0.5, 1, 1)}
    refined = opened.refine(hits, relevant=[second, third], irrelevant=[cup], boxes=moved)
    placed = {hit.id: hit.box for hit in refined[:2]}
    assert cup not in ids_of(refined) and placed[third] == moved[third]
    opened.feedback(refined)
    assert opened.marks(hits).boxes[third].edges == moved[third] and opened.lens().judgements == 0
    opened.export_images(tmp_path / "cats.csv", refined[:2])
    assert ",0.5,0.5,1.0,1.0" in (tmp_path / "cats.csv").read_text()
    cats = opened.create_collection("Cats", query_id=hits.query_id, relevant=refined[:2], irrelevant=[cup])
    assert cats.inside and opened.collection_boxes(cats, placed) == placed
    opened.index_regions(False)
    with pytest.raises(likewise.Conflict, match="likewise regions on"):
        opened.mark(cats, unmarked=[cup])
