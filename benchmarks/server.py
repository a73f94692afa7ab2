"""A likewise server on a scratch library, for benchmarks to talk to."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

LIKEWISE = Path(os.environ.get("LIKEWISE_COMMAND") or Path(sys.executable).with_name("likewise"))


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    http: httpx.Client

    def call(self, method: str, path: str, **request: Any) -> Any:
        reply = self.http.request(method, path, **request).raise_for_status()
        return reply.json() if reply.content else None

    def upload(self, paths: Sequence[Path]) -> list[int]:
        ids = []
        for start in range(0, len(paths), 50):
            files = [("files", (path.name, path.read_bytes())) for path in paths[start : start + 50]]
            ids += [item["id"] for item in self.call("POST", "/images", files=files)["items"]]
        return ids


@contextmanager
def running_server(*arguments: str, likewise: Path = LIKEWISE) -> Iterator[Server]:
    """Runs `likewise serve` on a scratch library, unless its `arguments` name another."""
    with tempfile.TemporaryDirectory() as data:
        command = [str(likewise), "serve", "--data", data, "--port", "0", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                [url] = re.findall(r"http://\S+", process.stdout.readline())
                with httpx.Client(base_url=f"{url}/api/v1", timeout=300, trust_env=False) as http:
                    yield Server(psutil.Process(process.pid), http)
            finally:
                process.terminate()


@contextmanager
def watching_memory(root: psutil.Process, *, with_files: bool = True) -> Iterator[list[float]]:
    """A list that fills with readings of `resident_megabytes`."""
    sizes, finished = [resident_megabytes(root, with_files=with_files)], threading.Event()

    def watch() -> None:
        while not finished.wait(0.25):
            sizes.append(resident_megabytes(root, with_files=with_files))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield sizes
    finally:
        finished.set()


def resident_megabytes(root: psutil.Process, *, with_files: bool = True) -> float:
    """Of the process and all its children, with mapped files, such as shared libraries, counted in each."""
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            memory = process.memory_info()
            total += memory.rss - (0 if with_files else getattr(memory, "shared", 0))
    return total / 1e6
