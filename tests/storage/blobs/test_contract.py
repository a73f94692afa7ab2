import io
import time

import pytest

from likewise.storage.blobs import copies
from likewise.storage.blobs.base import content_hash, is_sound
from likewise.storage.blobs.registry import BLOB_STORES
from likewise.storage.errors import BlobMissing

KEY, OTHER = content_hash(b"bytes"), content_hash(b"other")


@pytest.fixture(params=BLOB_STORES)
def store(request, tmp_path):
    in_s3 = request.param == "s3" and request.getfixturevalue("cluster")
    return BLOB_STORES[request.param](
        f"s3://likewise/{tmp_path.name}" if in_s3 else str(tmp_path / "blobs"), True
    )


def test_a_blob_comes_back_as_it_was_put(store):
    store.put(KEY, b"bytes")
    store.put(KEY, b"bytes")
    with store.open(KEY) as file:
        assert file.read() == b"bytes"
    assert store.absent([KEY, OTHER]) == {OTHER}


def test_a_deleted_blob_is_missing_and_can_be_deleted_again(store):
    store.put(KEY, b"bytes")
    store.delete(KEY)
    store.delete(KEY)
    assert store.absent([KEY]) == {KEY}
    with pytest.raises(BlobMissing):
        store.open(KEY)


@pytest.mark.parametrize("key", ["../outside", "", KEY + "\n", KEY.upper()])
def test_only_a_hash_is_a_key(store, key):
    with pytest.raises(ValueError, match="not a content hash"):
        store.put(key, b"bytes")


def test_a_large_blob_comes_back_whole(store):
    store.put(KEY, content := bytes(range(256)) * 20_000)
    with store.open(KEY) as file:
        assert file.read() == content


def test_blobs_are_listed_by_age_and_deleted_together(store):
    store.ping()
    for key in (KEY, OTHER):
        store.put(key, b"bytes")
    assert list(store.stored_before(time.time() - 60)) == []
    assert set(store.stored_before(time.time() + 60)) == {KEY, OTHER}
    assert store.delete(KEY, OTHER) == set()
    assert list(store.stored_before(time.time() + 60)) == []


def test_a_file_that_cannot_be_deleted_is_returned(tmp_path):
    store = BLOB_STORES["file"](str(tmp_path), True)
    store.put(KEY, b"bytes")
    (tmp_path / OTHER[:2] / OTHER).mkdir(parents=True)
    assert store.delete(KEY, OTHER) == {OTHER}


def test_a_file_is_stored_from_its_start_and_has_a_path_until_it_is_deleted(store):
    (file := io.BytesIO(b"other")).seek(2)
    store.put_file(KEY, file)
    assert store.path_of(KEY).read_bytes() == b"other" and not is_sound(store, KEY)
    store.put_file(KEY, io.BytesIO(b"bytes"))
    assert (path := store.path_of(KEY)).read_bytes() == b"bytes" and is_sound(store, KEY)
    store.delete(KEY)
    with pytest.raises(BlobMissing):
        store.path_of(KEY)
    assert not list(path.parent.iterdir())


def test_only_the_last_local_copies_are_kept_and_each_is_fetched_once(monkeypatch):
    monkeypatch.setattr(copies, "_MOST_BYTES", 10)
    kept, fetched = copies.LocalCopies(), []

    def fetch(key, file):
        fetched.append(key)
        file.write(b"four")

    paths = {key: kept.path_of(key, fetch) for key in "abacad"}
    assert fetched == list("abcd")
    assert [key for key, path in paths.items() if path.exists()] == ["a", "d"]
