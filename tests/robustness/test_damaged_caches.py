"""Whatever happens to indexes/ and thumbnails/ costs only time."""

import numpy as np
import pytest

from likewise.storage.index.cache import IndexCache
from likewise.storage.index.local import LocalIndex
from tests.robustness.steps import stocked


def zeroed_in_the_middle(content):
    third = len(content) // 3
    return content[:third] + bytes(third) + content[2 * third :]


def one_bit_flipped(content):
    damaged = bytearray(content)
    damaged[-min(400, len(content) // 2)] ^= 16  # the index of an empty library is shorter than 400 bytes
    return damaged


DAMAGE = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed in the middle": zeroed_in_the_middle,
    "head overwritten": lambda content: b"x" * 20 + content[20:],
    "one bit": one_bit_flipped,
}


def answers(api):
    thumbnails = [api.request("GET", f"/images/{n}/thumbnail").content for n in (1, 2, 3)]
    return thumbnails, [api.search(image_id=1, metric_version=version) for version in (0, 1)]


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_caches_give_the_same_answers(opened, tmp_path, damage):
    with opened(tmp_path) as api:
        stocked(api)
        api.post("/lenses/default/adapt")
        api.library.jobs.finish()
        before = answers(api)
    for cache in ("indexes", "thumbnails"):
        files = [path for path in (tmp_path / cache).rglob("*") if path.is_file()]
        assert files
        for path in files:
            path.write_bytes(DAMAGE[damage](path.read_bytes()))
    with opened(tmp_path) as api:
        assert answers(api) == before


def test_a_cache_folder_that_cannot_be_read_or_written_gives_the_same_answers(opened, tmp_path):
    with opened(tmp_path / "library") as api:
        stocked(api)
        api.post("/lenses/default/adapt")
        api.library.jobs.finish()
        before = answers(api)
    for cache in ("indexes", "thumbnails"):
        (tmp_path / "library" / cache).rename(tmp_path / cache)
        (tmp_path / "library" / cache).touch()
    with opened(tmp_path / "library") as api:
        assert answers(api) == before
        api.call("DELETE", "/images/1")


def test_no_damaged_byte_of_an_index_is_believed(tmp_path):
    ids, vectors = np.arange(3), np.eye(3, dtype=np.float32)
    cache = IndexCache(tmp_path)
    cache.save("token", 7, LocalIndex.build(ids, vectors))
    sound = (tmp_path / "token").read_bytes()
    for place in range(len(sound)):
        for bits in (8, 255):
            (tmp_path / "token").write_bytes(
                sound[:place] + bytes([sound[place] ^ bits]) + sound[place + 1 :]
            )
            assert cache.load("token") is None
