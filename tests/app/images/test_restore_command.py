from tests.pictures import pictures
from tests.servers import run_likewise


def test_restoring_all_names_what_stays_and_fails_after_the_rest_is_back(api, library_settings):
    ids = api.upload(pictures(3))
    api.call("PATCH", "/images/1", json={"external_id": "HAT"})
    api.post("/trash", ids=ids[:2])
    api.call("PATCH", "/images/3", json={"external_id": "HAT"})
    ran = run_likewise("trash", "restore", "--all", "--data", library_settings.data_dir)
    assert ran.returncode == 1 and "Restored 1 image. Image 1, “0.png”, stays in the trash" in ran.stderr
    assert [entry["id"] for entry in api.get("/trash")["items"]] == [1]
