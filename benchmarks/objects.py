"""What recognising objects costs: in `likewise import`, and in a server that is given a folder.

    python -m benchmarks.objects import FOLDER   dinov2-fast beside dinov2, without the start-up
    python -m benchmarks.objects serve FOLDER    the time until all is searched, and the peak memory

Run `likewise models dinov2` first, or the download is timed too.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.import_speed import FEW, copy_into, pictures_in
from benchmarks.server import LIKEWISE, Server, running_server, watching_memory
from likewise.features.descriptors.registry import NEURAL, OBJECTS_LENS

_POLL_SECONDS = 0.2


def seconds_to_import(folder: Path, descriptors: Sequence[str]) -> float:
    with tempfile.TemporaryDirectory() as data:

        def run(*arguments: str) -> None:
            subprocess.run([LIKEWISE, *arguments, "--data", data], check=True, stdout=subprocess.DEVNULL)

        run("lens", "set", "default", "--descriptors", ",".join(descriptors))
        began = time.perf_counter()
        run("import", str(folder))
        return time.perf_counter() - began


def compare_imports(folder: Path) -> None:
    paths, speeds = pictures_in(folder), []
    with tempfile.TemporaryDirectory() as few:
        copy_into(Path(few), paths[:FEW])
        for network in ("dinov2-fast", "dinov2"):
            descriptors = [network, *(name for name in OBJECTS_LENS if name not in NEURAL)]
            start_up = seconds_to_import(Path(few), descriptors)
            speeds.append((len(paths) - FEW) / (seconds_to_import(folder, descriptors) - start_up))
            print(f"{network}: {speeds[-1]:.1f} pictures a second; the first {FEW} take {start_up:.1f} s")
    print(f"{len(paths):,} pictures: dinov2-fast imports {speeds[0] / speeds[1]:.2f} times as fast")


def searches_all(server: Server) -> bool:
    """Whether the folder is read, and a search by its newest picture leaves none out."""
    facts = server.call("GET", "/library")
    if facts["importing"] or not facts["images"]:
        return False
    [newest] = server.call("GET", "/images", params={"limit": 1})["items"]
    reply = server.http.post("/search", json={"image_id": newest["id"], "k": 1000})
    if not reply.is_success or reply.json()["waiting"]:
        return False
    return len(reply.json()["items"]) == min(1000, facts["images"] - 1)


def seconds_to_serve(folder: Path, *flags: str) -> float:
    began = time.perf_counter()
    with running_server(str(folder), *flags) as server, watching_memory(server.process) as sizes:
        while not searches_all(server):
            time.sleep(_POLL_SECONDS)
        searched = time.perf_counter() - began
        while (lens := server.call("GET", "/lenses/default"))["status"] != "ready":
            time.sleep(5 * _POLL_SECONDS)
        if lens["error"] or not searches_all(server):
            raise SystemExit(f"The lens was not built. {lens['error']}")
        ready = time.perf_counter() - began
    name = " ".join(["serve", *flags])
    print(f"{name}: all searched after {searched:.1f} s, ready after {ready:.0f} s, peak {max(sizes):.0f} MB")
    return searched


def compare_servers(folder: Path) -> None:
    plain = seconds_to_serve(folder)
    print(f"With the network it takes {seconds_to_serve(folder, '--objects') / plain:.2f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["import", "serve"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if len(pictures_in(arguments.folder)) < 5 * FEW:
        parser.error(f"a measurement needs {5 * FEW} pictures")
    (compare_imports if arguments.command == "import" else compare_servers)(arguments.folder)


if __name__ == "__main__":
    main()
