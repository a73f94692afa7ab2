import importlib.util
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

SOURCE = """
from likewise.features.descriptors.jit import kernel

@kernel("void(int64[::1])")
def double(numbers):
    for index in range(len(numbers)):
        numbers[index] *= 2
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Loads a kernel anew, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    (tmp_path / "loops.py").write_text(SOURCE)

    def start():
        spec = importlib.util.spec_from_file_location("loops", tmp_path / "loops.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "loops", module)
        spec.loader.exec_module(module)
        return module.double

    return start


def works(double):
    double(numbers := np.arange(3))
    return numbers.tolist() == [0, 2, 4]


def test_a_read_only_install_caches_in_the_users_folder(start, tmp_path):
    (tmp_path / "__pycache__").touch()  # Not even root can make a folder in a file.
    assert works(start()) and list((tmp_path / "user").rglob("*.nbc"))


def test_kernels_run_where_nothing_is_writable(start, tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "user").touch()
    assert works(start()) and not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_kernels_run_in_spite_of_a_truncated_cache_file(start, tmp_path, suffix):
    assert works(start())
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:50])
    assert works(start())


def test_an_array_of_another_type_is_refused(start):
    with pytest.raises(TypeError):
        start()(np.zeros(3, np.uint8))


@pytest.mark.slow
def test_the_parent_of_the_decoders_does_not_load_numba():
    program = """
import sys
from likewise.app.analysis.analyser import Analyser
from likewise.features.decoding.decode import encode_jpeg
from tests.features.pictures import blotches
assert Analyser(1).analyse(encode_jpeg(blotches()), ["histogram"]).vectors
assert not {"numba", "llvmlite"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[3])
