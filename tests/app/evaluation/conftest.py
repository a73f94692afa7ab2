import json
import os
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from likewise.app.analysis import analyser as analysis
from likewise.app.cli.main import cli
from tests.pictures import write_pictures


@pytest.fixture
def folder(tmp_path):
    return write_pictures(tmp_path / "pictures", {f"{'abc'[n % 3]}/{n}.png": n for n in range(30)})


@pytest.fixture
def shared_decoders(tmp_path, decoders, monkeypatch):
    """Also leaves the working folder empty, and no variable set."""
    shared = SimpleNamespace(decode=decoders.decode, close=lambda: None)
    monkeypatch.setattr(analysis, "Decoders", lambda _: shared)
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("LIKEWISE_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def evaluate(tmp_path, shared_decoders):
    """Runs the command, briefly. A refusal is raised."""

    def run(source, *flags):
        brief = ["--learners=rca", "--descriptors=histogram", "--searches=6", "--rounds=2", "--repeats=2"]
        result = CliRunner().invoke(cli, ["evaluate", str(source), *brief, *flags], catch_exceptions=False)
        result.figures = json.loads((tmp_path / "likewise-evaluation.json").read_text())
        result.report = (tmp_path / "likewise-evaluation.html").read_text(encoding="utf-8")
        result.left_out = {entry["file"]: entry["reason"] for entry in result.figures["left_out"]}
        return result

    return run
