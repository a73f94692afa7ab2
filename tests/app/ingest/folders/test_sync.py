import io
import os
import shutil
import time
import unicodedata
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.settings import Settings
from likewise.app.feedback.schemas import FeedbackBody
from likewise.app.images.schemas import Listing, Tagging
from likewise.app.ingest.folders import batches
from likewise.app.ingest.folders import sync as import_run
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.scan import Scope
from likewise.app.ingest.uploads import Upload
from likewise.app.search.schemas import PictureSearch, SearchBody
from likewise.features.errors import MissingDecoder
from likewise.storage.blobs.base import content_hash
from likewise.storage.blobs.files import FileBlobStore
from tests.pictures import picture, write_pictures


@pytest.fixture
def folder(tmp_path):
    return write_pictures(tmp_path / "photos", {"a.png": 1, "deep/b.JPG": 2})


@pytest.fixture
def sync(library, folder):
    """Imports the folder, and gives the counts that are not zero."""

    def run(*arguments, **options):
        summary = library.folders.run(folder, *arguments, **options).model_dump()
        summary["refused"] = {Path(refusal["path"]).name: refusal["reason"] for refusal in summary["refused"]}
        return {name: count for name, count in summary.items() if count}

    assert run() == {"added": 2}
    return run


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that are opened from now on."""
    names, real_open = [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: names.append(path.name) or real_open(path, *a, **k)
    )
    return names


def edited(seed):
    """The picture, turned and in grey."""
    buffer = io.BytesIO()
    Image.open(io.BytesIO(picture(seed))).convert("L").rotate(90, expand=True).save(buffer, "PNG")
    return buffer.getvalue()


def listed(library, **wanted):
    page = library.images.page(Listing(**wanted, sort="name", limit=1000))
    return {f"{item.folder}/{item.name}": item.id for item in page.items}


def test_pictures_are_indexed_where_they_lie_and_nothing_is_written_there(library, folder, tmp_path):
    def state():
        return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}

    before = state()
    library.folders.run(folder)
    assert library.files.original(listed(library)["photos/deep/b.JPG"]) == picture(2)
    assert [hit.image.name for hit in library.search.run(SearchBody(image_id=1, k=5)).items] == ["b.JPG"]
    assert state() == before
    assert not (tmp_path / "library" / "originals").exists()


def test_clutter_is_skipped_without_noise_and_content_decides_the_rest(sync, folder):
    write_pictures(folder, {"._a.png": 3, "@eaDir/a.png": 4, ".hidden/a.png": 5, "bare": 6, "odd.dat": 7})
    for name in (".DS_Store", "Thumbs.db", "a.xmp", "clip.MXF", "clip.xyz", "README"):
        (folder / name).write_bytes(b"something else")
    os.mkfifo(folder / "pipe.jpg")
    assert sync() == {"added": 2, "unchanged": 2, "skipped_videos": 1}


def test_links_are_reported_and_not_followed(sync, folder, tmp_path):
    outside = write_pictures(tmp_path / "outside", {"c.png": 3})
    for name, target in {"loop": folder, "out": outside, "twin.png": "a.png", "dangling.png": "no"}.items():
        (folder / name).symlink_to(target)
    for name in (".hidden.png", "a.xmp", "@eaDir", "drafts"):
        (folder / name).symlink_to(outside)
    reason = "A symbolic link is not followed. Import its target by itself."
    refused = dict.fromkeys(["loop", "out", "twin.png", "dangling.png"], reason)
    assert sync(exclude=["drafts/"]) == {"unchanged": 2, "refused": refused}


@pytest.mark.parametrize("inside", [".", "data"])
@pytest.mark.slow
def test_a_data_directory_inside_the_folder_is_not_imported(folder, inside, opening):
    with opening(Settings(folder / inside, decoders=1)) as library:
        library.folders.run(folder)
        again = library.folders.run(folder)
    assert (again.added, again.unchanged, again.refused) == (0, 2, [])


def test_a_moved_file_keeps_its_id_tags_and_feedback(sync, library, folder):
    library.images.tag(Tagging(ids=[1], add=["kept"]))
    entry = library.judgements.record(FeedbackBody(image_id=1, relevant=[2]))
    for old, new in (("a.png", "A.PNG"), ("A.PNG", "deep/elsewhere.png")):
        (folder / old).rename(folder / new)
        assert sync() == {"moved": 1, "unchanged": 1}
        assert listed(library, tag=["kept"]) == {f"photos/{new}": 1}
    (folder / "deep").rename(folder / "Deep")
    assert sync() == {"moved": 2}
    assert listed(library) == {"photos/Deep/elsewhere.png": 1, "photos/Deep/b.JPG": 2}
    assert library.judgements.get(entry.id) == entry
    assert library.files.original(1) == picture(1)


def test_a_folder_that_moves_whole_counts_as_moved_and_a_copy_of_it_does_not(library, sync, folder):
    (elsewhere := folder.with_name("elsewhere")).mkdir()
    summary = library.folders.run(moved := folder.rename(elsewhere / folder.name))
    assert summary.model_dump(exclude_defaults=True) == {"moved": 2}
    summary = library.folders.run(shutil.copytree(moved, folder))
    assert summary.model_dump(exclude_defaults=True) == {"duplicates": 2}


def test_an_edited_file_keeps_its_id_and_gets_new_vectors_and_a_new_thumbnail(sync, library, folder):
    before = library.files.thumbnail(1)[1]
    query = SearchBody(query_id=library.queries.of(PictureSearch(picture=io.BytesIO(edited(1)))), k=1)
    assert library.search.run(query).items[0].closeness < 0.9
    (folder / "a.png").write_bytes(edited(1))
    assert sync() == {"updated": 1, "unchanged": 1}
    [hit] = library.search.run(query).items
    assert (hit.id, hit.closeness) == (1, pytest.approx(1, abs=1e-3))
    assert library.files.thumbnail(1)[1] != before


def test_a_new_file_under_a_moved_files_name_does_not_take_its_id(sync, library, folder):
    (folder / "a.png").rename(folder / "z.png")
    (folder / "a.png").write_bytes(edited(1))
    assert sync() == {"added": 1, "moved": 1, "unchanged": 1}
    assert listed(library) == {"photos/z.png": 1, "photos/deep/b.JPG": 2, "photos/a.png": 3}


def test_swapped_files_keep_their_ids(sync, library, folder):
    write_pictures(folder, {"a.png": 2, "deep/b.JPG": 1})
    assert sync() == {"moved": 2}
    assert listed(library) == {"photos/a.png": 2, "photos/deep/b.JPG": 1}


def test_the_same_bytes_at_two_paths_are_one_image_while_either_stays(sync, library, folder):
    shutil.copy(folder / "a.png", folder / "copy.png")
    assert sync() == {"duplicates": 1, "repeats": 1, "unchanged": 2}
    assert sync() == {"repeats": 1, "unchanged": 3}
    (folder / "a.png").unlink()
    assert "missing" not in sync()
    assert (listed(library)["photos/copy.png"], library.files.original(1)) == (1, picture(1))


def test_editing_one_of_two_copies_makes_a_new_image(sync, library, folder):
    shutil.copy(folder / "a.png", folder / "copy.png")
    sync()
    (folder / "copy.png").write_bytes(edited(1))
    assert sync() == {"added": 1, "unchanged": 2}
    assert library.files.original(1) == picture(1)


def test_two_copies_edited_at_once_do_not_share_the_id(sync, library, folder):
    shutil.copy(folder / "a.png", folder / "copy.png")
    sync()
    (folder / "a.png").write_bytes(edited(1))
    (folder / "copy.png").write_bytes(picture(1, "BMP"))
    assert sync() == {"updated": 1, "added": 1, "unchanged": 1}
    assert library.files.original(1) == edited(1)


def test_an_edit_that_was_caught_half_written_still_keeps_the_id(sync, folder):
    (folder / "a.png").write_bytes(edited(1)[:200])
    assert set(sync()) == {"refused", "missing", "unchanged"}
    (folder / "a.png").write_bytes(edited(1))
    assert sync() == {"updated": 1, "unchanged": 1}


def test_another_photo_at_a_missing_images_path_does_not_inherit_it(sync, library, folder):
    (folder / "a.png").unlink()
    sync()
    write_pictures(folder, {"a.png": 9})
    assert sync()["added"] == 1
    assert library.images.read(1).missing


def test_a_deleted_image_keeps_its_file_and_stays_out_until_asked_for(sync, library, folder):
    library.images.delete([1])
    assert sync() == {"deleted_earlier": 1, "unchanged": 1}
    (folder / "a.png").rename(folder / "moved.png")
    assert sync() == {"deleted_earlier": 1, "unchanged": 1}
    assert sync(with_deleted=True) == {"added": 1, "unchanged": 1}


def test_the_file_of_a_replaced_picture_stays_out_even_when_it_moves(sync, library, folder):
    library.replacements.replace(1, Upload("", io.BytesIO(picture(9))))
    (folder / "a.png").rename(folder / "moved.png")
    assert sync() == {"deleted_earlier": 1, "unchanged": 1}
    assert library.files.original(1) == picture(9)


def test_an_offline_folder_loses_nothing_and_returns_unread(sync, library, folder, opened):
    for leaves_mount_point in (True, False):
        folder.rename(folder.with_name("away"))
        if leaves_mount_point:
            folder.mkdir()
        told = {} if leaves_mount_point else {"refused": {"photos": "No such file or directory."}}
        assert sync() == {"missing": 2} | told
        assert len(listed(library, missing=True)) == 2
        assert library.files.thumbnail(1)[1]
        folder.with_name("away").replace(folder)
        assert sync() == {"unchanged": 2}
        assert listed(library, missing=True) == {}
    assert not {"a.png", "b.JPG"} & set(opened)


def test_half_copied_and_unreadable_files_are_reported_and_retried(sync, folder, monkeypatch):
    write_pictures(folder, {"locked.png": 3, "fine.png": 4})
    (folder / "half.png").write_bytes(picture(5)[:400])
    real_open = Path.open

    def guarded_open(path, *arguments, **options):
        if path.name == "locked.png":
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    # File modes would not stop root, as which the tests may run.
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", guarded_open)
        refused = {"half.png": "Truncated or damaged PNG file.", "locked.png": "Permission denied."}
        assert sync() == {"added": 1, "unchanged": 2, "refused": refused}
    (folder / "half.png").write_bytes(picture(5))
    assert sync() == {"added": 2, "unchanged": 3}


def test_a_second_import_reads_no_known_image_and_lists_each_directory_once(
    sync, library, folder, opened, monkeypatch
):
    library.images.delete([1])
    write_pictures(folder, {"deep/c.png": 3})
    scanned, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scanned.append(Path(path)) or scandir(path))
    sync()
    assert not {"a.png", "b.JPG"} & set(opened)
    assert [path for path in scanned if path.is_relative_to(folder)] == [folder, folder / "deep"]


def test_an_interrupted_import_keeps_what_it_had_read(sync, folder, monkeypatch):
    write_pictures(folder, {f"{n}.png": n for n in range(10, 20)})
    monkeypatch.setattr(import_run, "_BATCH", 4)
    told = []

    def interrupt(done, total):
        told.append(total)
        if len(told) == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sync(interrupt)
    assert (sync(), told[0]) == ({"added": 4, "unchanged": 8}, 12)


def test_odd_names_stay_text_and_their_files_are_found(sync, library, folder):
    names = [os.fsdecode(b"caf\xe9.png"), unicodedata.normalize("NFD", "café.png"), "<b>'\n🙂.png"]
    write_pictures(folder, {name: seed for seed, name in enumerate(names, 3)})
    assert sync() == {"added": 3, "unchanged": 2}
    ids = listed(library)
    for seed, shown in enumerate(["caf\ufffd.png", "café.png", "<b>'\ufffd🙂.png"], 3):
        assert library.files.original(ids[f"photos/{shown}"]) == picture(seed)
    assert sync() == {"unchanged": 5}


def test_other_bytes_are_never_served_as_the_original(sync, library, folder):
    (folder / "a.png").write_text("now a diary")
    with pytest.raises(NotFound, match="has changed"):
        library.files.original(1)


def test_a_folder_that_never_was_is_a_mistake(library, tmp_path):
    with pytest.raises(InvalidRequest, match=r"no folder at .*nowhere"):
        library.folders.run(tmp_path / "nowhere")


def test_a_file_that_lacks_only_its_decoder_is_tried_again(library, tmp_path, monkeypatch):
    folder = write_pictures(tmp_path / "photos", {"a.heic": 1})
    look = partial(library.folders.run_on, Exclusions(folder), Scope([folder]), undecodable={})

    def lack_the_decoder(content, **options):
        raise MissingDecoder("HEIC needs an optional decoder")

    with monkeypatch.context() as patch:
        patch.setattr(library.uploads.analyser.decoders, "decode", lack_the_decoder)
        assert len(look().refused) == 1
    assert look().added == 1


def taken(seed, moment):
    exif = Image.Exif()
    if moment:
        exif.get_ifd(0x8769)[0x9003] = moment
    return picture(seed, "JPEG", exif=exif)


MORNING, LATER, UNSET = "2014:06:07 08:09:10", "2021:01:02 03:04:05", "2000:01:01 00:00:00"


REWRITES = [  # the capture time before and after, and whether the picture stays
    (MORNING, LATER, False),
    (MORNING, None, False),
    (None, None, False),
    (UNSET, UNSET, False),
    (MORNING, MORNING, False),
    (MORNING, None, True),
    (MORNING, LATER, True),  # the time was corrected
]


def test_only_an_edit_inherits_the_image_at_its_path(sync, library, folder):
    originals = {f"DSC_{n}.jpg": taken(20 + n, first) for n, (first, *_) in enumerate(REWRITES)}
    for name, content in originals.items():
        (folder / name).write_bytes(content)
    sync()
    ids = {path: image_id for path, image_id in listed(library).items() if "DSC" in path}
    library.images.tag(Tagging(ids=list(ids.values()), add=["wedding"]))
    entry = library.judgements.record(FeedbackBody(image_id=1, relevant=list(ids.values())))
    for n, (_, second, is_edit) in enumerate(REWRITES):
        (folder / f"DSC_{n}.jpg").write_bytes(taken(20 + n if is_edit else 40 + n, second))
    assert sync() == {"unchanged": 2, "updated": 2, "added": 5, "missing": 5}
    present = listed(library, missing=False)
    assert [present[path] == ids[path] for path in ids] == [is_edit for *_, is_edit in REWRITES]
    assert listed(library, tag=["wedding"]) == ids
    assert library.judgements.get(entry.id) == entry
    for name, content in originals.items():
        (folder / f"found-{name}").write_bytes(content)
    sync()
    assert listed(library, missing=True) == {}


def test_an_edit_is_told_without_the_old_thumbnail(sync, library, folder):
    seeds = {"darker.jpg": 5, "other.jpg": 6, "redated.jpg": 7}
    for name, seed in seeds.items():
        (folder / name).write_bytes(taken(seed, MORNING))
    sync()
    library.stores.thumbnails.delete(*(content_hash(taken(seed, MORNING)) for seed in seeds.values()))
    for name, seed in (("darker.jpg", 5), ("other.jpg", 9)):
        new = Image.open(io.BytesIO(taken(seed, MORNING)))
        new.point(lambda level: level * 0.8).save(folder / name, exif=new.getexif())
    (folder / "redated.jpg").write_bytes(taken(7, LATER))
    assert (sync()["updated"], listed(library, missing=True)) == (2, {"photos/other.jpg": 4})


def test_unreadable_pictures_are_reported_and_videos_and_documents_counted(sync, folder):
    for name in ("drawing.XCF", "a.mxf", "deep/b.R3D", "bill.docx", "a.xmp", ".hidden.mp4"):
        (folder / name).write_bytes(b"something else")
    counts = sync()
    assert list(counts.pop("refused")) == ["drawing.XCF"]
    assert counts == {"unchanged": 2, "skipped_videos": 2, "skipped_documents": 1}


def test_bins_snapshots_and_previews_are_left_out_but_not_their_lookalikes(sync, library, folder):
    out = [
        *("@Recycle", "$Recycle.Bin/S-1-5-21", "#RECYCLE", "RECYCLER", "@Recently-Snapshot/1", "~snapshot"),
        *("@EADIR", "Cat Previews.lrdata/0", "CaptureOne/Cache/Thumbnails", "private", "private/deeper"),
        "Photos Library.photoslibrary/resources/derivatives",
    ]
    kept = ["Photos Library.photoslibrary/originals/0", "recycled", "snapshots", "thumbnails", "cache"]
    write_pictures(folder, {f"{name}/p.png": seed for seed, name in enumerate(out + kept, 10)})
    for marker in ("private/.NoMedia", ".nomedia"):
        (folder / marker).touch()
    sync()
    assert {path for path in listed(library) if path.endswith("p.png")} == {f"photos/{n}/p.png" for n in kept}


def test_the_users_patterns_leave_files_out(sync, library, folder):
    names = ["raw/a.png", "deep/raw/a.png", "top.png", "deep/top.png", "x.tmp.png", "keep.tmp.png"]
    write_pictures(folder, {name: seed for seed, name in enumerate([*names, "cafe\u0301/a.png"], 10)})
    assert sync(exclude=["raw/", "/top.png", "*.tmp.png", "!keep*", "caf\u00e9"])["added"] == 2
    assert {"photos/deep/top.png", "photos/keep.tmp.png"} < listed(library).keys()
    with pytest.raises(InvalidRequest, match="no gitignore pattern"):
        sync(exclude=["!"])


def test_images_from_what_is_now_excluded_stay_while_their_files_do(sync, library, folder):
    assert sync(exclude=["deep", "a.png"]) == {"excluded": 2}
    assert len(listed(library, missing=False)) == 2
    (folder / "deep" / "b.JPG").unlink()
    assert sync(exclude=["deep", "a.png"]) == {"excluded": 1, "missing": 1}


@pytest.mark.on_both_stores
def test_no_librarys_files_are_imported_even_without_its_database_file(library, tmp_path):
    for kind, seed in (("originals", 3), ("thumbnails", 4)):
        for home in (library.stores.settings.data_dir, tmp_path / "another"):
            FileBlobStore(str(home / kind), True).put(content_hash(picture(seed)), picture(seed))
    write_pictures(tmp_path, {"another/originals/mine.png": 5})
    summary = library.folders.run(tmp_path)
    assert (summary.added, summary.refused) == (1, [])
    assert library.folders.run(tmp_path / "another" / "thumbnails").added == 0


def test_a_files_date_is_local_like_a_capture_date(library, tmp_path, monkeypatch):
    folder = write_pictures(tmp_path / "photos", {"screenshot.png": 1})
    (folder / "camera.jpg").write_bytes(taken(2, "2014:06:07 08:00:00"))
    os.utime(folder / "screenshot.png", (0, 1402095600))  # 23:00 UTC on the day before
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "JST-9")
            time.tzset()
            library.folders.run(folder)
    finally:
        time.tzset()
    assert {str(library.images.read(i).date) for i in (1, 2)} == {"2014-06-07 08:00:00"}


@pytest.mark.on_both_stores
def test_batches_that_any_process_may_take_add_up_to_one_import(sync, folder, monkeypatch):
    monkeypatch.setattr(batches, "FILES_A_BATCH", 3)
    write_pictures(
        folder, {os.fsdecode(b"caf\xe9.png"): 3, "copy.png": 1, "d.png": 4, "e.png": 5, "z.png": 6}
    )
    (folder / "cut.png").write_bytes(picture(7)[:100])
    (folder / "diary").write_text("something else")
    counts = []
    refused = {"cut.png": "Truncated or damaged PNG file."}
    expected = {"added": 4, "unchanged": 2, "duplicates": 1, "repeats": 1, "refused": refused}
    assert (sync(lambda *count: counts.append(count)), counts[-1]) == (expected, (9, 9))
