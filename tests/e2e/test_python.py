"""`likewise.Library` in a user's own program."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil

from tests.pictures import pictures, write_pictures
from tests.servers import clean_environment, serving

GUIDE = Path(__file__).parents[2] / "docs" / "guide" / "python.md"

UNGUARDED = """
import logging, multiprocessing, os, signal, sys, threading
import PIL.Image, numpy, psutil

def settings():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    logs = logging.root.level, logging.root.handlers[:]
    start = multiprocessing.get_start_method(allow_none=True)
    return dict(os.environ), handlers, logs, start, PIL.Image.MAX_IMAGE_PIXELS, numpy.geterr(), sys.path[:]

print("began")
before = settings()
import likewise
from likewise.app.lenses import scheduling
scheduling.SMALL_LIBRARY = 0  # so that it fits in a child process
with likewise.Library("library") as library:
    library.import_folder("photos")
    library.feedback(hits := library.search("photos/1.png"), relevant=hits[:2], irrelevant=hits[2:4])
    library.set_lens("default", learner="rma")
    assert library.adapt().recipe == "rma"
assert psutil.Process().children() == [] and settings() == before
left_open = likewise.Library("library")
left_open.search("photos/1.png")
print(*(child.pid for child in psutil.Process().children()))
"""


def run(program, folder):
    (folder / "program.py").write_text(program)
    done = subprocess.run(
        [sys.executable, "program.py"], cwd=folder, env=clean_environment(), capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_script_without_a_guard_runs_once_and_leaves_nothing_behind(tmp_path):
    write_pictures(tmp_path / "photos", {f"{n}.png": n for n in range(8)})
    first, *children = run(UNGUARDED, tmp_path).split()
    assert first == "began" and children and not any(psutil.pid_exists(int(pid)) for pid in children)


def test_it_runs_beside_a_server(tmp_path):
    write_pictures(tmp_path, {"new.png": 50})
    with serving("--data", tmp_path / "library") as api:
        api.upload(pictures(5))
        program = "import likewise\nit = likewise.Library('library')\n"
        program += "print(len(it.search(*it.add('new.png'))))"
        assert run(program, tmp_path) == "5\n"
        assert 6 in api.search(image_id=1)


def test_the_guides_examples_work_as_written(tmp_path, demo_folder):
    (tmp_path / "photos").symlink_to(demo_folder)
    (tmp_path / "query.jpg").symlink_to(demo_folder / "cat" / "cat-red-1.jpg")
    np.save(tmp_path / "embeddings.npy", np.random.default_rng(0).normal(size=(300, 96)))
    examples = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.S)
    checks = [
        "assert library.lens().judgements == 1 and lens.estimate.after > lens.estimate.before",
        "assert library.collections()[0].count > len(cats) and raw.shape == (300, 900)",
        "assert hits[0].id == images[0].id and library.lens('mine').lacking == 0",
        "hits = library.search(vectors={'mine': query}, k=10, lens='mine')",
        "assert found[0].tolist() == [hit.id for hit in hits]",
    ]
    run("\n".join(examples + checks), tmp_path)
