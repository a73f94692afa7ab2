import io
import shutil

import numpy as np
import PIL.Image
import pytest

from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.settings import Settings
from likewise.app.feedback.schemas import FeedbackBody
from likewise.app.ingest.arrivals import replace_vectors
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses.schemas import LensBody
from likewise.app.library import open_library
from likewise.app.maintenance.backup import back_up, restore
from likewise.app.search.schemas import SearchBody
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.storage.blobs.base import content_hash
from likewise.storage.db import tables
from likewise.storage.records import duplicates, images
from tests.pictures import picture, write_pictures

QUERY = SearchBody(image_id=1, k=20)


def upload(library, *seeds):
    library.uploads.add([Upload(f"{seed}.png", io.BytesIO(picture(seed))) for seed in seeds])


def stored(tmp_path, kind, seed):
    [path] = (tmp_path / "library").glob(f"{kind}/*/{content_hash(picture(seed))}")
    return path


@pytest.fixture(autouse=True)
def uploaded(library):
    upload(library, *range(1, 9))


@pytest.fixture
def taught(library):
    library.lenses.put("default", LensBody(learner="rma", aspects={"colour": 3, "shape": 1}))
    library.judgements.record(
        FeedbackBody(image_id=1, relevant=[2, 3], irrelevant=[4], shown=[2, 3, 4], clicked=[3])
    )
    library.lenses.adapt("default")
    library.jobs.finish()


@pytest.mark.slow
def test_a_backup_made_amid_writes_restores_to_one_moment(library, taught, tmp_path):
    def write_meanwhile(done, total):
        if (done, total) == (1, 8):
            library.images.delete([5, 6, 7])
            upload(library, 20)

    summary = back_up(library.stores, tmp_path / "saved.tar", write_meanwhile)
    assert restore(tmp_path / "saved.tar", Settings(tmp_path / "again")) == summary
    assert (summary.images, summary.originals, summary.lost) == (6, 6, [])
    with open_library(Settings(tmp_path / "again", decoders=1)) as again:
        assert again.check.run().faults == []
        assert again.files.original(9) == picture(20)
        assert again.lenses.get("default").start == {"colour": 0.75, "shape": 0.25}
        assert again.judgements.get(1) == library.judgements.get(1)
        assert [hit.id for hit in again.search.run(QUERY).items] == [
            h.id for h in library.search.run(QUERY).items
        ]


def test_a_damaged_backup_is_refused_and_leaves_nothing(library, tmp_path):
    back_up(library.stores, saved := tmp_path / "saved.tar", lambda *_: None)
    content = saved.read_bytes()
    original, database = content.replace(picture(3)[:200], bytes(200)), content.replace(b"3.png", b"x.png")
    for damaged in (content[: len(content) // 2], original, database, b"no archive"):
        saved.write_bytes(damaged)
        with pytest.raises(InvalidRequest, match="damaged"):
            restore(saved, Settings(tmp_path / "again"))
        assert list((tmp_path / "again").iterdir()) == []


def test_the_commands_overwrite_nothing_and_name_a_lost_original(library, command, tmp_path):
    saved, again = tmp_path / "saved.tar", tmp_path / "again"
    assert command("backup", saved) == {"images": 8, "originals": 8, "lost": []}
    with pytest.raises(Conflict, match="exists already"):
        command("backup", saved)
    with pytest.raises(Conflict, match="holds a library"):
        command("restore", saved)
    assert (command("check")["images"], command("sweep")) == (8, {"removed": 0})

    stored(tmp_path, "originals", 3).write_bytes(b"rotten")
    saved.unlink()
    for arguments, words in ((["check"], "Found 1 fault"), (["backup", saved], "1 original had been lost")):
        with pytest.raises(Conflict, match=words):
            command(*arguments)
    shutil.copytree(tmp_path / "library" / "indexes", again / "indexes")
    restored = restore(saved, Settings(again))
    assert (restored.originals, restored.lost) == (7, [content_hash(picture(3))])
    assert not (again / "indexes").exists()


def test_a_check_rebuilds_caches_and_names_what_it_cannot(library, taught, tmp_path):
    library.folders.run(write_pictures(tmp_path / "photos", {"a.png": 30}))
    shutil.rmtree(tmp_path / "photos")
    shutil.rmtree(tmp_path / "library" / "indexes")
    thumbnail = stored(tmp_path, "thumbnails", 2)
    sound = thumbnail.read_bytes()
    thumbnail.write_bytes(b"rotten" + sound[-2:])
    stored(tmp_path, "originals", 3).write_bytes(b"rotten")
    findings = library.check.run()
    assert (findings.images, findings.offline, findings.thumbnails_rebuilt) == (9, 1, 1)
    assert (findings.images_described_again, findings.indexes_rebuilt) == (0, 2)
    assert findings.faults == ["The original of image 3 (3.png) is damaged or gone. Upload the file again."]
    assert thumbnail.read_bytes() == sound
    assert len(list((tmp_path / "library" / "indexes").iterdir())) == 3  # with that of the aspects
    upload(library, 3)
    assert library.check.run().faults == []


@pytest.mark.parametrize("library_settings", ["cluster"], indirect=True)
def test_a_check_counts_only_the_indexes_that_it_built(library, taught):
    assert library.check.run().indexes_rebuilt == 0


def saved(pixels, kind):
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize(("kind", "has_thumbnail"), [("TIFF", True), ("PNG", False)])
def test_a_check_after_an_upgrade_describes_again_what_was_seen_as_blank(library, kind, has_thumbnail):
    shape = np.full((40, 60, 4), 255, np.uint8)
    shape[..., 3] = 0
    shape[10:30, 15:45, 3] = 255
    content = saved(shape, kind)
    library.uploads.add([Upload("shape", io.BytesIO(content))])
    stores, key, query = library.stores, content_hash(content), SearchBody(image_id=9, k=8)

    def state():
        library.jobs.finish()
        with stores.database.reading() as tx:
            [sketched] = duplicates.sketched(tx, [9])
        return library.files.thumbnail(9)[1], sketched.miniature, library.search.run(query).items

    right, image = state(), library.images.read(9)
    blank = library.analyser.analyse(saved(np.full_like(shape, 255), "PNG"), DEFAULT_DESCRIPTORS)
    stores.thumbnails.put(key, blank.thumbnail) if has_thumbnail else stores.thumbnails.delete(key)
    with stores.database.writing() as tx:
        replace_vectors(tx, 9, blank.sketch, blank.vectors)
        images.touch(tx, [9])
        tx.execute(tables.unread_photos.insert(), {"image_id": 9})
    assert [hit.id for hit in state()[2]] != [hit.id for hit in right[2]]
    findings = library.check.run()
    assert (findings.images_described_again, findings.faults) == (1, [])
    thumbnail, miniature, hits = state()
    assert (thumbnail, miniature) == right[:2]
    assert library.images.read(9).model_copy(update={"thumbnail": image.thumbnail}) == image
    assert [hit.id for hit in hits] == [hit.id for hit in right[2]]
    assert library.check.run().images_described_again == 0
