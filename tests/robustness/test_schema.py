"""Every operation, with generated requests, answers as the OpenAPI schema says and never with a 5xx."""

import io
import shutil

import numpy as np
import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from likewise.app.api.application import create_app
from likewise.app.search.schemas import SearchBody
from likewise.app.shop.public_key import PublicKey
from tests.models import require_model
from tests.pictures import picture
from tests.robustness.steps import stocked

SCHEMA = schemathesis.openapi.from_dict(create_app(None).openapi())
OPERATIONS = {result.ok().label: result.ok() for result in SCHEMA.get_all_operations()}
QUERY_FIELDS = {"image_id", "query_id", "external_id", "examples"}
# Made-up values of these give no HTTP request at all, and uvicorn refuses that before any route sees it.
FRAMING = {"content-length", "transfer-encoding"}
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def seeded(api):
    """Values that exist, by the name of the parameter or field that takes them."""
    ids = list(stocked(api)[0])
    api.post("/images/tag", ids=ids[:4], add=["summer"])
    api.post("/images/tag", ids=ids[4:8], add=["winter"])
    api.call("PATCH", "/images/2", json={"external_id": "SKU-2", "group": "hat", "metadata": {"size": 2}})
    api.post("/pairs", pairs=[{"a": 1, "b": 2, "similarity": 0.5}])
    [trashed] = api.upload([picture(70)])
    api.post("/trash", ids=[trashed])
    api.put_lens("colour", descriptors=["histogram"])
    collection = api.post("/collections", name="Hats", relevant=ids[:3], irrelevant=ids[3:6])["id"]
    api.put_lens("learned", descriptors=["histogram"], learner="rma")
    api.post("/pairs", lens="learned", pairs=[{"a": 1, "b": 2, "similarity": 1.0}])
    api.post("/lenses/learned/adapt")
    job_id = api.post("/lenses/default/adapt")["job_id"]
    api.call("PUT", "/descriptors/mine", json={"size": 2})
    api.call("PUT", "/originals", json={"enabled": True})
    api.library.jobs.finish()
    exports = [api.request("GET", f"/lenses/default/export?format={f}").content for f in ("json", "csv")]
    files = [picture(50), picture(51, "JPEG"), picture(1), b"file,group\n1.png,hat\n", *exports]
    image, lens = st.sampled_from(ids), st.sampled_from(["default", "colour"])
    return {
        **dict.fromkeys(["image_id", "a", "b", "keep"], image),
        **dict.fromkeys(["ids", "relevant", "irrelevant", "shown"], st.lists(image, min_size=1, max_size=3)),
        **dict.fromkeys(["name", "lens"], lens),
        **dict.fromkeys(["feedback_id", "pair_id"], st.integers(1, 2)),
        **dict.fromkeys(["metric_version", "n", "position"], st.integers(0, 1)),
        **dict.fromkeys(["collection_id", "collection"], st.just(collection)),
        "trashed": trashed,
        "search_id": st.just(
            api.library.storefront.search(SearchBody(image_id=1), PublicKey("pk"), "")["search_id"]
        ),
        "external_id": st.just("SKU-2"),
        "job_id": st.just(job_id),
        "query_id": st.just(api.search_by(picture(60))["query_id"]),
        "learner": st.sampled_from(["auto", "rma", "bed"]),
        "descriptors": st.just(["ccv"]),
        "file": st.sampled_from(files),
        "files": st.lists(st.sampled_from(files), min_size=1, max_size=2),
    }


@pytest.fixture(scope="module")
def stock(opened, tmp_path_factory):
    with opened(folder := tmp_path_factory.mktemp("stock")) as api:
        return folder, seeded(api)


def made_real(value, real, draw):
    """Generated ids hardly ever exist, so most are swapped for ones that do."""
    if isinstance(value, list):
        return [made_real(item, real, draw) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: draw(real[key])
        if key in real and item is not None and draw(st.integers(0, 4)) < 4
        else made_real(item, real, draw)
        for key, item in value.items()
    }


def with_one_query(body, real, draw):
    """The schema cannot say that a body names exactly one query."""
    way = draw(st.sampled_from(["image_id", "query_id", None]))
    if way is None or not isinstance(body, dict):
        return body
    return {key: value for key, value in body.items() if key not in QUERY_FIELDS} | {way: draw(real[way])}


@pytest.mark.parametrize("label", OPERATIONS)
def test_an_operation_conforms_to_the_schema(opened, tmp_path, stock, label):
    folder, real = stock
    if "/trash/" in label:
        real = real | {"image_id": st.just(real["trashed"]), "ids": st.just([real["trashed"]])}
    if label.endswith("/merge"):
        real = real | {"remove": real["ids"]}
    if label.endswith("{collection_id}/import"):
        real = real | {"file": st.just(b"path,relevant\n1.png,yes\n") | real["file"]}
    if label.endswith("/experiment"):
        real = real | {"name": st.just("learned"), "challenger": st.just(1), "baseline": st.just(0)}
    if "/descriptors/" in label:
        rows = {"ids": st.just([1]), "vectors": st.just([[0.5, 1]]), "size": st.just(2)}
        real = real | rows | {"name": st.just("mine")}
    if label.endswith("/vectors/file"):
        np.save(matrix := io.BytesIO(), [[0.5, 1]])
        real = real | {"ids": st.just(b"[1]"), "file": st.just(matrix.getvalue()) | real["file"]}
    statuses = set()
    cases = st.one_of([OPERATIONS[label].as_strategy(mode) for mode in schemathesis.GenerationMode])

    def conforms(case, data):
        for part in ("path_parameters", "query", "body"):
            setattr(case, part, made_real(getattr(case, part), real, data.draw))
        if label in ("POST /api/v1/search", "POST /api/v1/feedback"):
            case.body = with_one_query(case.body, real, data.draw)
        for name in [name for name in case.headers or () if name.lower() in FRAMING]:
            del case.headers[name]
        reply = case.call_and_validate(str(api.http.base_url), session, checks=CHECKS, timeout=120)
        statuses.add(reply.status_code)

    limits = settings(max_examples=30, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    with opened(shutil.copytree(folder, tmp_path / "library")) as api, requests.Session() as session:
        session.trust_env = False
        if label.endswith("}/regions"):
            require_model("dinov2-fast")
            api.call("PUT", "/regions", json={"enabled": True})
        # Refusals alone would prove little, so it goes on until a request is accepted.
        for number in range(20):
            seed(number)(limits(given(cases, st.data())(conforms)))()
            if min(statuses) < 300 or label == "POST /api/v1/session":  # this server has no token
                return
    pytest.fail(f"No request was accepted: {statuses}")
