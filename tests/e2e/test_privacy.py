"""Nothing leaves the machine. The processes here are given a proxy that records, and passes nothing on."""

import json
import os
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.models import require_model
from tests.servers import LIKEWISE


@contextmanager
def recording_proxy():
    requests = []

    class Recorder(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline().decode("latin-1").strip())
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", requests
        finally:
            server.shutdown()


@pytest.fixture
def user(tmp_path):
    """Inherits nothing: this process has the switches, and ONNX Runtime keeps quiet where it sees CI."""
    (tmp_path / "home").mkdir()
    with recording_proxy() as (url, requests):
        proxies = dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], url)
        environment = proxies | {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path / "home"),
            "HF_HUB_CACHE": HF_HUB_CACHE,
            "HF_ENDPOINT": "http://127.0.0.1:1",
            "LIKEWISE_DATA": str(tmp_path / "library"),
        }

        def run(*command, **settings):
            return subprocess.run(command, env=environment | settings, capture_output=True, text=True)

        yield run, requests


def test_cached_models_make_no_connection_and_leave_no_device_id(user, tmp_path, demo_folder):
    for name in ("dinov2", "siglip"):
        require_model(name)
    run, requests = user
    (folder := tmp_path / "photos").mkdir()
    for subject in ("cat", "coffee", "rocket"):
        (folder / f"{subject}.jpg").write_bytes(
            (demo_folder / subject / f"{subject}-gold-1.jpg").read_bytes()
        )
    assert run(LIKEWISE, "import", folder, "--neural").returncode == 0
    found = run(LIKEWISE, "search", "--text", "a cup of coffee", "--json")
    assert json.loads(found.stdout)[0]["name"] == "coffee.jpg"
    written = [str(path.relative_to(tmp_path)) for path in (tmp_path / "home").rglob("*")]
    assert (requests, [path for path in written if "onnxruntime" in path or "deviceid" in path]) == ([], [])


def test_the_proxy_records_the_download_of_a_missing_model(user, tmp_path):
    run, requests = user
    assert run(LIKEWISE, "models", "dinov2", LIKEWISE_MODELS=str(tmp_path / "empty")).returncode == 1
    assert "facebook/dinov2-small" in requests[0]


def test_a_users_program_reports_nothing_and_keeps_its_environment(user, tmp_path, demo_folder):
    require_model("dinov2")
    probe = """
import os, sys, likewise
with likewise.Library(os.environ["LIKEWISE_DATA"]) as library:
    library.set_lens("objects", descriptors=["dinov2-fast"])
    assert library.add([sys.argv[1]])[0].id and library.search(sys.argv[1], lens="objects")
from huggingface_hub import constants
print(constants.HF_HUB_DISABLE_TELEMETRY, os.environ["HF_HUB_DISABLE_TELEMETRY"])
"""
    run, requests = user
    done = run(sys.executable, "-c", probe, next(demo_folder.rglob("*.jpg")), HF_HUB_DISABLE_TELEMETRY="0")
    assert done.stdout.split() == ["True", "0"], done.stderr
    assert requests == [] and not list((tmp_path / "home").rglob("*onnxruntime*"))


def test_the_python_surface_loads_no_library_that_reports(user):
    probe = (
        "import sys; from likewise import *; print({'onnxruntime', 'huggingface_hub'} & sys.modules.keys())"
    )
    assert user[0](sys.executable, "-c", probe).stdout.strip() == "set()"
