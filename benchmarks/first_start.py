"""How long a start takes before and after the kernels are compiled, beside importing a peer's libraries."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from benchmarks.import_speed import FEW, copy_into, pictures_in, seconds_to_import
from benchmarks.server import LIKEWISE, running_server

PEER = "import fastapi; from skimage.feature import graycomatrix, hog; from skimage.measure import label"


def seconds_to_run(*command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def seconds_to_first_upload(picture: Path) -> float:
    began = time.perf_counter()
    with running_server() as server:
        server.upload([picture])
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"its first {FEW} pictures are used")
    paths = pictures_in(parser.parse_args().folder)[:FEW]
    if not paths:
        parser.error("the folder has no pictures")

    def report(name: str, seconds: float) -> None:
        # Measured next to each figure, since the machine's load may drift.
        peer = seconds_to_run(sys.executable, "-c", PEER)
        print(f"{name}: {seconds:.1f} s = {seconds / peer:.1f} × the peer ({peer:.1f} s)", flush=True)

    print(f"The peer is: {PEER}")
    seconds_to_run(sys.executable, "-c", PEER)
    report("--help", seconds_to_run(str(LIKEWISE), "--help"))
    with tempfile.TemporaryDirectory() as scratch:
        few = Path(scratch, "few")
        few.mkdir()
        copy_into(few, paths)
        tasks: dict[str, Callable[[], float]] = {
            "serve, to the first upload": lambda: seconds_to_first_upload(paths[0]),
            f"import of {len(paths)}": lambda: seconds_to_import(few),
        }
        for number, (task, seconds) in enumerate(tasks.items()):
            for state in ("empty cache", "filled cache"):
                with patch.dict(os.environ, NUMBA_CACHE_DIR=str(Path(scratch, str(number)))):
                    report(f"{task}, {state}", seconds())
            # numba looks only in a folder that cannot be made, as if the install and the home were read-only.
            nowhere = {"NUMBA_CACHE_DIR": str(Path(os.devnull, "cache"))}
            with patch.dict(os.environ, nowhere, NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator"):
                report(f"{task}, no writable cache", seconds())


if __name__ == "__main__":
    main()
