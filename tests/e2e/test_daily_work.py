import csv
import io
import json
import shutil

from tests.client import wait_for
from tests.pictures import picture, write_pictures
from tests.servers import run_likewise, serving


def test_a_served_folder_is_imported_and_watched(tmp_path):
    folder = write_pictures(tmp_path / "photos", {"a.png": 1, "old scans/x.png": 8, "y.tmp.png": 9})
    with serving(folder, "--data", folder / "data", LIKEWISE_EXCLUDE="old scans/, *.tmp.png") as api:

        def becomes(*expected):
            def listed():
                return [(i["id"], i["name"], i["missing"]) for i in api.get("/images", order="asc")["items"]]

            wait_for(lambda: listed() == list(expected), 60)

        becomes((1, "a.png", False))
        write_pictures(folder, {"new/b.png": 2})
        (folder / "a.png").rename(folder / "c.png")
        becomes((1, "c.png", False), (2, "b.png", False))
        shutil.rmtree(folder / "new")
        becomes((1, "c.png", False), (2, "b.png", True))
    assert api.process.returncode == 0


def test_a_read_token_alone_makes_the_server_generate_the_other_and_log_neither(tmp_path, capfd):
    data, read_token = tmp_path / "library", "a-token-that-only-reads"
    with serving("--data", data, "--verbose", LIKEWISE_READ_TOKEN=read_token) as api:
        token = run_likewise("token", "--data", data).stdout.strip()
        assert api.refusal("GET", f"/images?token={token}")[0] == 401
        assert api.post("/session", token=token)["role"] == "write"
        assert api.post("/session", token=read_token)["role"] == "read"
    assert (data / "likewise.token").stat().st_mode & 0o777 == 0o600
    log = capfd.readouterr().err
    assert "POST /api/v1/session 200" in log
    assert token not in log and read_token not in log


def test_a_catalogue_from_import_to_export_and_backup(tmp_path):
    folder = write_pictures(
        tmp_path / "shop", {f"{kind}/{n}.png": ord(kind) + 10 * n for kind in "ab" for n in (1, 2)}
    )
    (tmp_path / "shop.csv").write_text(
        "file,external_id,group\na/1.png,=1+1,a\na/2.png,a2,a\nb/1.png,b1,b\nb/2.png,b2,b\n"
    )
    (tmp_path / "query").write_bytes(picture(ord("b") + 10, "JPEG"))

    def likewise(*arguments, data="library"):
        done = run_likewise(*arguments, "--data", tmp_path / data)
        assert done.returncode == 0, done.stderr
        return done.stdout

    write_pictures(folder, {"old, unsold/1.png": 1, "draft.png": 2, "advert.mxf": 3})
    summary = likewise("import", folder, "--exclude", "old, unsold/", "--exclude", "draft.*")
    assert summary == "Added 4 images; 0 moved, 0 missing, 0 refused, 1 video skipped.\n"
    assert likewise("catalogue", tmp_path / "shop.csv") == "Updated 4 images; skipped 0 rows.\n"
    assert likewise("search", tmp_path / "query", "-k", 1).split()[-1] == str(folder / "b" / "1.png")
    rows = list(csv.DictReader(io.StringIO(likewise("neighbours", "--one-per-group").lstrip("\ufeff"))))
    expected = [("'=1+1", "b"), ("a2", "b"), ("b1", "a"), ("b2", "a")]
    assert [(row["external_id"], row["neighbour_group"]) for row in rows] == expected

    photo = folder / "a" / "1.png"
    slip = run_likewise("neighbours", photo, "--data", tmp_path / "library")
    assert (slip.returncode, photo.read_bytes()) == (1, picture(ord("a") + 10))

    likewise("lens", "set", "kind", "--learner", "rma", "--adapt-after", 0)
    likewise("feedback", "from", "folders", "--lens", "kind")
    assert likewise("lens", "adapt", "kind").startswith("kind uses version 1.")
    exported = likewise("vectors", tmp_path / "kind.npy", "--lens", "kind")
    assert exported.startswith("Exported 4 vectors of 60 numbers.")
    likewise("backup", tmp_path / "saved.tar")
    likewise("restore", tmp_path / "saved.tar", data="again")
    assert likewise("check", data="again").startswith("Checked 4 images")
    status = json.loads(likewise("status", "--json", data="again"))
    assert (status["images"], [lens["metric_version"] for lens in status["lenses"]]) == (4, [0, 1])
    likewise("lens", "delete", "kind", "--yes")
    assert "kind" not in likewise("lens", "list")
