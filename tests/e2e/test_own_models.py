"""The user's own ONNX models and vectors, from Python and from the command line."""

import hashlib
import json
import shutil
import warnings

import numpy as np
import pytest
from onnx import TensorProto, helper

import likewise
from tests.models import needs_transformers, require_resnet
from tests.photos import jpeg, scene
from tests.pictures import write_pictures
from tests.servers import run_likewise, serving


def mean_colour(path, shape=("n", 3, 16, 16), outputs=("colour",)):
    """Writes a model that gives each channel's mean."""
    axes = [2, 3] if shape[1] == 3 else [1, 2]
    graph = helper.make_graph(
        [helper.make_node("ReduceMean", ["pixels"], [name], axes=axes) for name in outputs],
        "mean colour",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
    )
    path.write_bytes(
        helper.make_model(
            graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
        ).SerializeToString()
    )
    return path


@pytest.mark.on_both_stores
def test_a_model_is_tried_kept_and_known_by_its_hash(library_settings, tmp_path):
    urls = {name: getattr(library_settings, name) for name in ("database_url", "storage_url")}
    model = mean_colour(tmp_path / "colour.onnx")
    (tmp_path / "words.onnx").write_text("words")
    with likewise.Library(library_settings.data_dir, **urls) as library:
        for file, options, cause in (
            (tmp_path / "words.onnx", {}, "no ONNX model"),
            (model, {}, "fails on a float32 input .1, 3, 224, 224."),
            (model, {"side": 16, "std": (1, 0, 1)}, "above 0"),
            (mean_colour(tmp_path / "two.onnx", outputs=("a", "b")), {"side": 16}, "`output` to use: a, b"),
        ):
            with pytest.raises(likewise.InvalidRequest, match=cause):
                library.add_model("colour", file, **options)
        for _ in range(2):
            library.add_model("colour", model, side=16)
        with pytest.raises(likewise.Conflict, match="another model or preprocessing"):
            library.add_model("colour", model, side=16, resize=20)
        library.add_model("last", mean_colour(tmp_path / "last.onnx", (1, 16, 16, 3)), side=16)
        digest = hashlib.sha256(model.read_bytes()).hexdigest()
        model.unlink()
        earlier = library.add([scene(0), scene(0).point(lambda level: level // 2)])
        for name in ("colour", "last"):
            library.set_lens(name, descriptors=[name])
        [later] = library.add(scene(0).point(lambda level: level // 9))
        for name in ("colour", "last"):
            found = library.search(scene(1).point(lambda level: level // 8), lens=name)
            assert [hit.id for hit in found] == [later.id, earlier[1].id, earlier[0].id]
        with pytest.raises(likewise.Conflict, match="another model"):
            library.add_vectors("colour", [later], [[1, 2, 3]])
        assert digest[:16] in next(one.fingerprint for one in library.descriptors() if one.name == "colour")


def test_the_commands_load_vectors_add_a_model_and_a_backup_carries_both(tmp_path):
    def command(*arguments, data="library"):
        done = run_likewise(*arguments, "--data", tmp_path / data)
        assert done.returncode == 0, done.stderr
        return done.stdout

    write_pictures(tmp_path / "photos", {f"{n}.png": n for n in range(6)})
    (tmp_path / "photos" / "scene.jpg").write_bytes(jpeg(scene(0)))
    (tmp_path / "copy.jpg").write_bytes(jpeg(scene(0).rotate(20)))
    command("import", tmp_path / "photos")
    command("vectors", tmp_path / "hog.npy", "--raw", "hog")
    assert command("descriptor", "load", "mine", tmp_path / "hog.npy") == "Stored 7 vectors as mine.\n"
    command("descriptor", "add-model", "colour", mean_colour(tmp_path / "colour.onnx"), "--side", 16)
    command("lens", "set", "own", "--descriptors", "mine,colour")
    command("onnx", tmp_path / "own.onnx", "--lens", "own", "--width", 256)
    assert "holds 7 of 7" in command("originals", "on")
    command("backup", tmp_path / "backup.tar")
    command("restore", tmp_path / "backup.tar", data="restored")
    [match] = json.loads(command("original", tmp_path / "copy.jpg", "--json", data="restored"))
    assert match["path"] == str(tmp_path / "photos" / "scene.jpg")
    with serving("--data", tmp_path / "restored") as api:
        api.upload([jpeg(scene(1))])
        assert api.wait_ready("own")["lacking"] == 1 and len(api.search(image_id=1, lens="own")) == 6
        assert [one["images"] for one in api.get("/descriptors")["items"][-2:]] == [8, 7]


def test_evaluate_takes_vectors_by_file(tmp_path):
    names = [f"{kind}/{n}.png" for kind in "ab" for n in range(8)]
    write_pictures(tmp_path / "set", {name: seed for seed, name in enumerate(names)})
    np.save(tmp_path / "mine.npy", [[name[0] == "a", n / 100] for n, name in enumerate(names[1:])])
    (tmp_path / "mine.rows.csv").write_text(
        "\r\n".join(["File", *(n.replace("/", "\\") for n in names[1:])]), "utf-16"
    )
    options = (
        "--learners",
        "rca",
        "--searches",
        4,
        "--repeats",
        1,
        "--output",
        tmp_path / "report.html",
        "--json",
    )
    done = run_likewise("evaluate", tmp_path / "set", "--vectors", tmp_path / "mine.npy", *options)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["learners"][0]["map"] == 1 and "No row has its vector" in done.stdout


@needs_transformers
def test_resnet_50_works_as_a_descriptor(tmp_path, demo_folder):
    folder = require_resnet()
    with warnings.catch_warnings(action="ignore"):
        import torch
        from transformers import ResNetModel

        network = ResNetModel.from_pretrained(folder, return_dict=False).eval()
        example, names = (torch.zeros(1, 3, 224, 224),), ["features", "pooled"]
        torch.onnx.export(network, example, tmp_path / "resnet.onnx", output_names=names, dynamo=False)
    for subject in ("cat", "coffee", "rocket"):
        shutil.copytree(
            demo_folder / subject, tmp_path / "photos" / subject, ignore=shutil.ignore_patterns("*[2-5].jpg")
        )
    with likewise.Library(tmp_path / "library") as library:
        with pytest.raises(likewise.InvalidRequest, match="Choose a pooled output"):
            library.add_model("resnet", tmp_path / "resnet.onnx", output="features")
        library.add_model("resnet", tmp_path / "resnet.onnx", resize=256, output="pooled")
        library.import_folder(tmp_path / "photos")
        library.set_lens("objects", descriptors=["resnet"])
        for subject in ("cat", "coffee", "rocket"):
            hits = library.search(demo_folder / subject / f"{subject}-red-2.jpg", k=6, lens="objects")
            assert {hit.name.split("-")[0] for hit in hits} == {subject}
