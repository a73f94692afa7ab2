import pytest


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "things").mkdir()
    return made


@pytest.fixture
def parts(api):
    """Lists the ids of a file's images, in their order."""

    def of(first):
        return [image["id"] for image in api.get("/images", source=first, sort="source")["items"]]

    return of


@pytest.fixture
def imported(api, library, folder):
    """Writes files and imports their folder. Gives the first image of each."""

    def run(files):
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        assert not library.folders.import_folder(folder).refused
        firsts = {i["name"]: i["id"] for i in api.get("/images", fold_sources=True)["items"]}
        return [firsts[name.rpartition("/")[2]] for name in files]

    return run


@pytest.fixture
def stored(library):
    """Gives the keys of the originals, and those of the thumbnails."""
    return lambda: [
        set(s.stored_before(2**40)) for s in (library.stores.originals, library.stores.thumbnails)
    ]
