from tests.pictures import pictures

MAP = "/lenses/default/map"


def column(answer, name):
    return [item[name] for item in answer["items"]]


def test_a_map_moves_only_with_learning_and_refuses_what_does_not_exist(api, adapt):
    assert api.get(MAP) == {"metric_version": 0, "items": []}
    api.put_lens("default", learner="bed")
    api.upload(pictures(24))
    plain = api.get(MAP, limit=20)
    assert len(plain["items"]) == 20
    assert column(plain, "before") == column(plain, "after")
    assert api.http.get(plain["items"][0]["thumbnail"]).status_code == 200
    api.post("/feedback", image_id=1, relevant=[2, 3, 4, 5], irrelevant=[6, 7, 8, 9])
    adapt()
    learned = api.get(MAP, limit=20)
    assert learned["metric_version"] == 1
    assert column(learned, "before") == column(plain, "before") != column(learned, "after")
    assert api.get(MAP, limit=20, metric_version=0) == plain

    assert api.refusal("GET", "/lenses/other/map")[0] == 404
    assert api.refusal("GET", f"{MAP}?metric_version=4")[0] == 404
    status, detail = api.refusal("GET", f"{MAP}?limit=1001")
    assert status == 422 and "limit" in detail
