"""Commands and routes call the same services, and so give the same answers."""

import subprocess
import sys

import pytest

from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.lenses import adaptation
from likewise.learning.types import LearningError
from tests.pictures import write_pictures


@pytest.fixture
def folder(command, tmp_path):
    pictures = write_pictures(tmp_path / "pictures", {f"{n}.png": n for n in range(6)})
    assert command("import", pictures)["added"] == 6
    return pictures


def test_commands_and_routes_agree(api, command, folder):
    listed = command("search", folder / "2.png", "-k", 4)
    hits = api.search_by((folder / "2.png").read_bytes(), k=4)["items"]
    shared = ("id", "name", "external_id", "group", "distance", "closeness", "aspects", "source")
    assert len(hits) == 4
    assert listed == [{key: hit[key] for key in shared} | {"path": str(folder / hit["name"])} for hit in hits]

    assert command("lens", "list") == command("status")["lenses"] == api.get("/lenses")["items"]

    api.post("/trash", ids=[hits[0]["id"]])
    (entry,), (served,) = command("trash", "list"), api.get("/trash")["items"]
    assert entry["expires_at"].endswith("Z")
    assert entry.items() <= served.items()


@pytest.mark.parametrize("flag", ["--but", "--without"])
def test_words_beside_a_picture_need_a_lens_that_reads_them(command, folder, flag):
    with pytest.raises(Conflict, match="Words need the descriptor siglip"):
        command("search", folder / "2.png", flag, "red")


def test_a_search_syncs_its_own_lens_alone(command, folder, library, monkeypatch):
    synced = []
    monkeypatch.setattr(type(library.views), "sync", lambda _, lens=None: synced.append(lens))
    command("search", folder / "2.png")
    assert synced == ["default"]


def test_a_lens_name_that_a_route_refuses_gets_a_sentence(command, folder):
    with pytest.raises(NotFound, match="There is no lens named 'a/b'"):
        command("search", folder / "2.png", "--lens", "a/b")


def test_a_failed_build_is_reported_for_its_own_lens_and_by_an_import(command, folder, monkeypatch):
    def fail(*_, **__):
        raise LearningError("no luck")

    monkeypatch.setattr(adaptation, "learn", fail)
    for arguments in (("lens", "set", "other", "--descriptors", "ccv"), ("import", folder)):
        with pytest.raises(Conflict, match="The lens 'other' could not be built"):
            command(*arguments)
    assert command("lens", "set", "default", "--adapt-after", 7)["adapt_after"] == 7


def test_the_command_starts_without_the_library():
    """And numpy would start its threads before `main` limits them."""
    probe = "import sys, likewise.app.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout
    assert {"fastapi", "numpy", "pydantic", "sqlalchemy"}.isdisjoint(loaded.split())


def test_where_narrows_a_search_and_the_exports(command, folder, tmp_path):
    where = "--where", '{"name": {"$in": ["1.png", "4.png"]}}'
    assert sorted(hit["name"] for hit in command("search", folder / "0.png", *where)) == ["1.png", "4.png"]
    assert command("vectors", tmp_path / "v.npy", *where)["rows"] == 2
    # One line is one image.
    alone = command("neighbours", "--where", '{"name": "4.png"}')
    assert (alone["name"], alone["neighbours"]) == ("4.png", [])
    with pytest.raises(InvalidRequest, match="not valid JSON"):
        command("search", folder / "0.png", "--where", "rating>3")
