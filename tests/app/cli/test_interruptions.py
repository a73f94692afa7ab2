"""Commands that are killed while they write a file."""

import signal
import subprocess
import sys

import pytest

from tests.pictures import pictures
from tests.servers import clean_environment, run_likewise

# Signals itself at the first result of a function that runs while the file is being written.
INTERRUPTED = """
import importlib, os, sys
from likewise.app.cli.main import main
module, name, number = importlib.import_module(sys.argv.pop(1)), sys.argv.pop(1), int(sys.argv.pop(1))
setattr(module, name, lambda *_: os.kill(os.getpid(), number))
main()
"""


@pytest.fixture
def out(api, library, tmp_path):
    api.upload(pictures(3))
    library.jobs.finish()
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def interrupt(out, function, number, *arguments):
    command = [sys.executable, "-c", INTERRUPTED, *function.rsplit(".", 1), int(number), *arguments]
    command += ["--data", out.with_name("library")]
    return subprocess.run(list(map(str, command)), env=clean_environment()).returncode


def names_in(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("likewise-unfinished-"))


@pytest.mark.slow
def test_killed_commands_leave_no_cut_file_and_the_next_clears_up(out):
    (out / "near.csv").write_text("earlier")
    for function, *arguments in (
        ("shutil.copyfileobj", "export", "copy", out),
        ("likewise.app.images.sets.export._entry", "export", "zip", out / "all.zip"),
        ("likewise.app.search.commands._listed", "neighbours", out / "near.csv"),
        ("likewise.app.maintenance.backup._add", "backup", out / "all.tar"),
    ):
        assert interrupt(out, function, signal.SIGKILL, *arguments) == -signal.SIGKILL
        assert (names_in(out), (out / "near.csv").read_text()) == (["near.csv"], "earlier")
    assert run_likewise("backup", out / "all.tar", "--data", out.with_name("library")).returncode == 0
    assert sorted(path.name for path in out.iterdir()) == ["all.tar", "near.csv"]


@pytest.mark.slow
def test_a_terminated_backup_leaves_nothing(out):
    assert (
        interrupt(out, "likewise.app.maintenance.backup._add", signal.SIGTERM, "backup", out / "a.tar") == 130
    )
    assert list(out.iterdir()) == []
