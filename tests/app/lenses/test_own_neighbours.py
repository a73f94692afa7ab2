"""A lens of the user's vectors starts with their Euclidean neighbours."""

import io
import json

import numpy as np
import onnxruntime
import pytest

from likewise.features.projection import Projection
from tests.pictures import picture, pictures

RNG = np.random.default_rng(0)
COUNT = 105  # enough for a network's lens to take up the library's clusters
PLAIN = RNG.normal(size=(COUNT, 200))
KINDS = {
    "plain": PLAIN,
    "short": PLAIN[:, :63],
    "far": 1000 + PLAIN / 10,
    "tiny": PLAIN * 1e-8,
    "tinier": PLAIN * 1e-25,
    "huge": PLAIN * 1e12,
    "sparse": PLAIN * (RNG.random(PLAIN.shape) < 0.05),
    "outlier": np.vstack([PLAIN[1:] * 1e-6, PLAIN[:1] * 1e12]),
}


def supply(api, name, rows):
    api.call("PUT", f"/descriptors/{name}", json={"size": rows.shape[1]})
    ids = list(range(1, len(rows) + 1))
    api.call("PUT", f"/descriptors/{name}/vectors", json={"ids": ids, "vectors": rows.tolist()})


@pytest.mark.slow
def test_a_new_lens_ranks_by_euclid_whatever_the_origin_and_the_unit(api, library):
    api.upload(pictures(COUNT))
    for name, rows in KINDS.items():
        supply(api, name, rows)
        api.put_lens(name, descriptors=[name])
        library.jobs.finish()
        for n in range(3):
            true = (np.linalg.norm(rows - rows[n], axis=1).argsort()[:11] + 1).tolist()
            assert api.search(lens=name, image_id=n + 1, k=10) == true[1:], name
            assert api.search(lens=name, vectors={name: rows[n].tolist()}, k=11) == true, name


@pytest.mark.slow
def test_a_smaller_width_gives_the_leading_principal_axes_in_every_export(twenty_images, api, library):
    flat = PLAIN[:20, :8] @ np.random.default_rng(1).normal(size=(8, 300))
    supply(api, "mine", rows := (1000 + flat).astype(np.float32))
    api.put_lens("default", descriptors=["mine"])
    library.jobs.finish()
    for width in (8, 128, 280):
        model, library_file = (
            api.request("GET", f"/lenses/default/{part}", params={"width": width}).content
            for part in ("onnx", "vectors")
        )
        vectors = np.load(io.BytesIO(library_file))["vector"]
        assert vectors.shape == (20, width)
        ratios = np.linalg.norm(vectors[1:] - vectors[0], axis=1) / np.linalg.norm(flat[1:] - flat[0], axis=1)
        np.testing.assert_allclose(ratios, ratios[0], rtol=1e-3)
        session = onnxruntime.InferenceSession(model)
        assert session.get_modelmeta().custom_metadata_map["principal_axes"] == f"{min(width, 256)} of 300"
        np.testing.assert_allclose(session.run(None, {"mine": rows})[0], vectors, atol=1e-3)
        form = {"width": width, "vectors": json.dumps({"mine": rows[7].tolist()})}
        embedded = api.call("POST", "/embed", files={"file": picture(7)}, data=form)
        np.testing.assert_allclose(embedded["vector"], vectors[7], atol=1e-3)


def test_a_collection_gathers_the_same_images_however_the_vectors_are_turned(twenty_images, api, library):
    rows, found = PLAIN[:20, :6] * [30, 10, 3, 1, 1, 1], []
    for name, turned in {"plain": rows, "turned": rows @ np.linalg.qr(PLAIN[20:26, :6]).Q}.items():
        supply(api, name, turned)
        api.put_lens(name, descriptors=[name])
        library.jobs.finish()
        made = api.post("/collections", name=name, lens=name, relevant=[1, 2, 3], irrelevant=[4, 5])
        library.jobs.finish()
        asked = api.get(f"/collections/{made['id']}/questions", k=10)["items"]
        members = api.get("/images", collection=made["id"])["items"]
        found.append([one["id"] for one in (*asked, *members)])
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["far", "tiny", "tinier", "huge"])
def test_learners_and_mixed_lenses_see_the_same_points_whatever_the_origin_and_the_unit(name):
    def products(rows):
        raw = {"mine": rows.astype(np.float32)}
        points = Projection.fit(raw).transform(raw)
        return points @ points.T / np.square(points).sum(axis=1).mean(), points.std()

    (found, spread), (expected, its_spread) = products(KINDS[name]), products(PLAIN)
    np.testing.assert_allclose(found, expected, atol=0.01)
    assert name == "tinier" or spread == pytest.approx(its_spread, rel=0.01)


def test_rows_that_single_precision_cannot_tell_apart_are_refused(twenty_images, api):
    api.call("PUT", "/descriptors/mine", json={"size": 200})
    body = {"ids": list(range(1, 21)), "vectors": (50_000 + PLAIN[:20] / 1000).tolist()}
    status, detail = api.refusal("PUT", "/descriptors/mine/vectors", json=body)
    assert (status, "subtract their mean" in detail) == (422, True)
