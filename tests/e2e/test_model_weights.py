"""An ONNX model whose weights lie in another file."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import likewise
from likewise.app.common import limits
from likewise.features.descriptors.own import Preprocessing, model_fingerprint
from likewise.features.descriptors.weights import with_weights_inside
from likewise.features.errors import UnusableModel
from tests.pictures import picture
from tests.robustness.test_formats import unpacked


@pytest.fixture
def model(tmp_path):
    """A model whose 200 outputs lie around 1000, with its weights in `model/weights.data`."""
    rng = np.random.default_rng(0)
    weights = {"matrix": rng.normal(size=(48, 200)) / 100, "offset": np.full(200, 1000)}
    graph = helper.make_graph(
        [
            helper.make_node("Flatten", ["pixels"], ["flat"]),
            helper.make_node("Gemm", ["flat", *weights], ["vector"]),
        ],
        "linear",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, (1, 3, 4, 4))],
        [helper.make_tensor_value_info("vector", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in weights.items()],
    )
    (path := tmp_path / "model" / "linear.onnx").parent.mkdir()
    whole = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(whole, path, save_as_external_data=True, location="weights.data")
    return path


def test_the_library_keeps_the_weights_and_all_digits_of_the_vectors(model, tmp_path, monkeypatch):
    monkeypatch.chdir(model.parent)
    with likewise.Library(tmp_path / "library") as library:
        with monkeypatch.context() as patch, pytest.raises(likewise.InvalidRequest, match="its weights, the"):
            patch.setattr(limits, "MODEL_BYTES", 10_000)
            library.add_model("linear", model, side=4)
        library.add_model("linear", model, side=4)
        (model.parent / "weights.data").unlink()
        with pytest.raises(likewise.InvalidRequest, match=r"'weights\.data' cannot be read"):
            library.add_model("other", model, side=4)
        library.add([picture(n) for n in range(4)])
        library.set_lens("own", descriptors=["linear"])
        hits = library.search(picture(2), lens="own")
        assert hits[0].id == 3 and len({hit.distance for hit in hits}) == 4


def test_a_link_to_the_weights_is_followed_only_into_the_models_own_folder(model, tmp_path):
    whole = with_weights_inside(model.read_bytes(), model, limits.MODEL_BYTES)
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "weights.data").symlink_to((model.parent / "weights.data").rename(model.parent / "0a1b"))
    (linked := snapshot / "linked.onnx").symlink_to(model)
    assert with_weights_inside(model.read_bytes(), linked, limits.MODEL_BYTES) == whole
    with pytest.raises(UnusableModel, match="cannot be read"):
        with_weights_inside(model.read_bytes(), snapshot / "copied.onnx", limits.MODEL_BYTES)


def test_a_model_that_was_stored_without_its_weights_is_made_whole_by_adding_it_again(model, tmp_path):
    with likewise.Library(tmp_path / "library") as library:
        library.add_model("linear", model, side=4)
        with closing(sqlite3.connect(tmp_path / "library" / "likewise.db")) as database, database:
            bare = model.read_bytes(), model_fingerprint("linear", model.read_bytes(), Preprocessing(4))
            database.execute("UPDATE descriptors SET model = ?, fingerprint = ?", bare)
        library.add([picture(0), picture(1)])
        with pytest.raises(likewise.Conflict, match=r"lacks its weights in 'weights\.data'"):
            library.set_lens("own", descriptors=["linear"])
    with likewise.Library(tmp_path / "library") as library:
        for _ in range(2):
            library.add_model("linear", model, side=4)
        library.set_lens("own", descriptors=["linear"])
        assert [hit.id for hit in library.search(1, lens="own")] == [2]


def test_an_upgrade_takes_in_the_weights_and_computes_rounded_vectors_again(model, tmp_path, monkeypatch):
    settings, rounded = json.dumps(asdict(Preprocessing(4))), np.full(200, 200**-0.5, "<f2").tobytes()
    with closing(sqlite3.connect(unpacked(2, tmp_path / "old") / "likewise.db")) as database, database:
        insert = "INSERT INTO descriptors VALUES ('linear', 200, 'linear-0', ?, 0, ?)"
        database.execute(insert, (settings, model.read_bytes()))
        database.execute("INSERT INTO vectors SELECT id, 'linear-0', ? FROM images", [rounded])
    monkeypatch.chdir(model.parent)
    with likewise.Library(tmp_path / "old") as library:
        (model.parent / "weights.data").unlink()
        library.set_lens("own", descriptors=["linear"])
        assert len({hit.distance for hit in library.search(1, k=5, lens="own")}) == 5
