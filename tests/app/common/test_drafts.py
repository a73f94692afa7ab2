import os
from pathlib import Path

import pytest

from likewise.app.common.drafts import drafted, replacing, scratch_in
from likewise.storage.errors import StorageError


def test_only_abandoned_drafts_are_cleared_away(tmp_path):
    for name in (".likewise-archives/notes", "likewise-unfinished-ideas/notes"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    with replacing(tmp_path / "slow") as slow:
        with replacing(tmp_path / "quick") as quick:
            quick.write(b"1")
        slow.write(b"2")
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        ".likewise-archives",
        "likewise-unfinished-ideas",
        "quick",
        "slow",
    ]
    assert (tmp_path / "slow").read_bytes() == b"2"


def test_a_replaced_file_keeps_its_mode_and_the_links_to_it(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    with replacing(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "private").read_bytes() == b"new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as pipe:
        with os.fdopen(writing, "wb"), replacing(Path(f"/dev/fd/{writing}")) as file:
            file.write(b"streamed")
        assert pipe.read() == b"streamed"


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with (
        pytest.raises(StorageError, match="appeared meanwhile"),
        scratch_in(tmp_path, "Cannot write") as scratch,
        drafted(tmp_path / "a", scratch, replace=False),
    ):
        (tmp_path / "a").write_text("theirs")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "theirs")]
