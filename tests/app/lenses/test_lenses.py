import pytest

from likewise.app.lenses import adaptation
from tests.pictures import pictures


@pytest.fixture(autouse=True)
def with_rma(twenty_images, api):
    api.put_lens("default", learner="rma")


def adapt(api, library):
    job = api.post("/lenses/default/adapt")["job_id"]
    library.jobs.finish()
    return api.get(f"/jobs/{job}")


def test_enough_new_pairs_trigger_adaptation(api, library):
    api.put_lens("default", adapt_after=4)
    api.post("/feedback", image_id=1, relevant=[2, 3], irrelevant=[4])
    assert api.get("/lenses/default")["status"] == "ready"
    api.post("/feedback", image_id=5, relevant=[6])
    assert api.get("/lenses/default")["status"] == "adapting"
    assert api.post("/search", image_id=1)["metric_version"] == 0
    library.jobs.finish()
    lens = api.get("/lenses/default")
    assert (lens["status"], lens["metric_version"], lens["new_pairs"]) == ("ready", 1, 0)
    assert api.post("/search", image_id=1)["metric_version"] == 1


def test_a_new_lens_has_the_trigger_on_and_null_turns_it_off(api):
    assert api.put_lens("other")["adapt_after"] == 40
    assert api.put_lens("default", adapt_after=None)["learner"] == "rma"
    for query in range(1, 4):
        api.post("/feedback", image_id=query, relevant=list(range(5, 21)))
    assert api.get("/lenses/default")["status"] == "ready"


def test_withdrawn_feedback_is_forgotten_by_the_next_adaptation(api, library):
    before = api.post("/search", image_id=1)
    entry = api.post("/feedback", image_id=1, relevant=[before["items"][-1]["id"]])
    adapt(api, library)
    assert api.post("/search", image_id=1)["items"] != before["items"]
    api.call("DELETE", f"/feedback/{entry['id']}")
    adapt(api, library)
    assert api.post("/search", image_id=1) == before


def test_feedback_on_an_outside_picture_teaches_too(api, library):
    answer = api.search_by(pictures(1, start=70)[0])
    farthest = answer["items"][-1]["id"]
    api.post("/feedback", query_id=answer["query_id"], relevant=[farthest])
    adapt(api, library)
    assert api.search(query_id=answer["query_id"]).index(farthest) < 3


def test_a_failed_adaptation_leaves_the_metric_and_says_why(api, library, monkeypatch):
    api.post("/feedback", image_id=1, relevant=[2, 3])
    adapt(api, library)
    before = api.post("/search", image_id=1)

    def exhausted(*arguments, **options):
        raise MemoryError("no room for the matrix")

    monkeypatch.setattr(adaptation, "learn", exhausted)
    api.post("/feedback", image_id=4, relevant=[5])
    job = adapt(api, library)
    assert (job["state"], job["error"]) == ("failed", "MemoryError: no room for the matrix.")
    assert api.get("/lenses/default")["error"] == job["error"]
    assert api.get("/lenses/default")["summary"].startswith("The last attempt to learn failed")
    assert api.post("/search", image_id=1) == before


def test_a_lens_can_be_deleted_unless_it_is_the_default(api):
    api.put_lens("größe & cut")
    assert [lens["name"] for lens in api.get("/lenses")["items"]] == ["default", "größe & cut"]
    api.call("DELETE", "/lenses/größe & cut")
    assert api.refusal("GET", "/lenses/größe & cut")[0] == 404
    assert api.refusal("DELETE", "/lenses/default")[0] == 409


def test_the_commands_change_adapt_and_delete_a_lens(api, command):
    made = command(
        "lens", "set", "shape", "--descriptors", "facet, hog", "--learner", "rca", "--adapt-after", 0
    )
    assert (made["status"], made["descriptors"], made["adapt_after"]) == ("ready", ["facet", "hog"], None)
    api.post("/feedback", lens="shape", image_id=1, relevant=[2, 3])
    assert command("lens", "adapt", "shape")["metric_version"] == 1
    assert command("lens", "list") == api.get("/lenses")["items"]
    assert "shape: Learned from 2 marks." in command("lens", "list", json=False).stdout
    assert "its 1 judgement?" in command("lens", "delete", "shape", json=False, input="y").stdout
    assert api.refusal("GET", "/lenses/shape")[0] == 404
