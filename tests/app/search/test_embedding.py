import io

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.pictures import picture, pictures

COUNT = 150
KINDS = np.arange(COUNT) % 5
CHOICES = [(recipe, {}) for recipe in ("euclidean", "weights+blend", "weights+rma")]  # what auto may apply
OTHERS = [
    ("rma", {"neighbourhood": "full"}),
    ("rma", {"max_weight": None, "learning_rate": 0.002}),
    ("weights+whitening", {}),
    ("kernel", {}),
    ("xing", {}),
    ("fisherfaces", {}),
]


@pytest.fixture
def raw(api):
    """A taught lens with a supplied embedding and a histogram, and their raw vectors."""
    rng, ids = np.random.default_rng(0), np.array(api.upload(pictures(COUNT)))
    rows = rng.normal(size=(5, 64))[KINDS] * 0.4 + rng.normal(size=(COUNT, 64))
    api.call("PUT", "/descriptors/mine", json={"size": 64})
    api.call("PUT", "/descriptors/mine/vectors", json={"ids": ids.tolist(), "vectors": rows.tolist()})
    api.put_lens("default", descriptors=["mine", "histogram"], adapt_after=None)
    for query in range(40):
        shown = rng.choice(np.delete(np.arange(COUNT), query), 30, replace=False)
        right = KINDS[shown] == KINDS[query]
        api.post(
            "/feedback",
            image_id=query + 1,
            relevant=ids[shown[right]].tolist(),
            irrelevant=ids[shown[~right]].tolist(),
        )
    files = {
        name: api.request("GET", f"/descriptors/{name}/vectors").content for name in ("mine", "histogram")
    }
    return {name: np.load(io.BytesIO(file))["vector"].copy() for name, file in files.items()}


def learn(api, library, learner, parameters):
    api.put_lens("default", learner=learner, parameters=parameters)
    api.post("/lenses/default/adapt")
    library.jobs.finish()
    assert api.get("/lenses/default")["recipe"].split("+")[-1] == learner.split("+")[-1]


def run(reply, raw):
    onnx.checker.check_model(onnx.load_from_string(reply.content), full_check=True)
    [embedding] = onnxruntime.InferenceSession(reply.content).run(None, raw)
    return embedding


@pytest.mark.slow
def test_the_model_alone_gives_the_lens_own_top_ten_for_every_recipe(api, library, raw):
    for learner, parameters in CHOICES + OTHERS:
        learn(api, library, learner, parameters)
        vectors = run(api.request("GET", "/lenses/default/onnx"), raw)
        queries = range(0, COUNT, 5)
        theirs = [np.argsort(np.linalg.norm(vectors - vectors[n], axis=1))[1:11] + 1 for n in queries]
        shared = [
            len({*api.search(image_id=n + 1, k=10)} & {*top}) for n, top in zip(queries, theirs, strict=True)
        ]
        assert np.mean(shared) >= 9.9, learner


@pytest.mark.slow
def test_the_model_the_route_and_the_librarys_vectors_agree_at_any_width(api, library, raw):
    learn(api, library, "weights+blend", {})
    for options in ({}, {"width": 256}, {"metric_version": 0, "width": 256}):
        reply = api.request("GET", "/lenses/default/onnx", params=options)
        assert reply.headers["Likewise-Metric-Version"] == str(options.get("metric_version", 1))
        vectors = run(reply, raw)
        assert vectors.shape[1] == options.get("width", 120)
        records = np.load(io.BytesIO(api.request("GET", "/lenses/default/vectors", params=options).content))
        np.testing.assert_allclose(records["vector"], vectors[records["id"] - 1], atol=1e-3)
        form = options | {"vectors": f'{{"mine": {raw["mine"][7].tolist()}}}'}
        embedded = api.call("POST", "/embed", files={"file": picture(7)}, data=form)
        np.testing.assert_allclose(embedded["vector"], vectors[7], atol=1e-3)
    assert "at least that width" in api.refusal("GET", "/lenses/default/onnx", params={"width": 8})[1]

    for learner, parameters in (("weights+bed", {}), ("distboost", {"rounds": 2})):
        learn(api, library, learner, parameters)
        for route in ("onnx", "vectors"):
            status, detail = api.refusal("GET", f"/lenses/default/{route}")
            assert (
                status == 409 and f"{learner.split('+')[-1]}, whose distance is not the Euclidean" in detail
            )
