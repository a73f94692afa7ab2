import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from likewise.features.descriptors.registry import NEURAL
from likewise.features.errors import ModelUnavailable
from tests.models import require_model

SKIPS = """
import pytest

@pytest.fixture
def server():
    pytest.skip("no server")

def test_in_a_fixture(server): pass

@pytest.mark.skipif(True, reason="no data")
def test_by_a_mark(): pass

def test_in_the_body():
    pytest.skip("no model")
"""


@pytest.mark.parametrize(
    ("ci", "status", "summary"), [("", 0, "4 skipped"), ("true", 1, "1 failed, 3 errors")]
)
def test_every_kind_of_skip_fails_in_ci_alone(tmp_path, request, ci, status, summary):
    assert request.config.pluginmanager.has_plugin("tests.skips")
    (tmp_path / "test_some.py").write_text(SKIPS)
    (tmp_path / "test_whole.py").write_text("import pytest; pytest.importorskip('an_absent_package')")
    settings = {"CI": ci, "PYTHONPATH": str(Path(__file__).parents[1]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "tests.skips", "--continue-on-collection-errors"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
    assert result.returncode == status and summary in result.stdout


def test_a_wrong_checksum_is_no_reason_to_skip(tmp_path, monkeypatch):
    (tmp_path / "dinov2-small").mkdir()
    (tmp_path / "dinov2-small" / "config.json").write_text("{}")
    monkeypatch.setenv("LIKEWISE_MODELS", str(tmp_path))
    monkeypatch.setattr("tests.models.NEURAL", {"dinov2": replace(NEURAL["dinov2"])})
    with pytest.raises((ModelUnavailable, pytest.skip.Exception), match="damaged") as raised:
        require_model("dinov2")
    assert raised.type is ModelUnavailable
