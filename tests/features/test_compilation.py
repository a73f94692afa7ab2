import os
import runpy
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from likewise.features import compilation, kernel_cache, machine_code

SOURCE = """
import numpy as np
from numpy.typing import NDArray
from features.compilation import kernel

@kernel
def fill(numbers: NDArray[np.int32], value: int) -> None:
    numbers[0] = 2 * value
"""
DAMAGES = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeroed inside": lambda content: content[:40] + bytes(100) + content[140:],
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs the kernel as a new process would. Gives its result, and whether it had to be compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernels.py").write_text(SOURCE)
    compilations = []

    def counted(*arguments):
        compilations.append(arguments)
        return machine_code.compiled(*arguments)

    def run(dtype=np.int32):
        compilations.clear()
        with monkeypatch.context() as patch:
            for name, value in {"_KERNELS": {}, "_CODE": {}, "compiled": counted}.items():
                patch.setattr(compilation, name, value)
            numbers = np.zeros(1, dtype)
            runpy.run_path(str(tmp_path / "kernels.py"), run_name="kernels")["fill"](numbers, 21)
        return numbers[0], bool(compilations)

    return run


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_cache_file_costs_one_compilation(start, tmp_path, damage):
    start()
    [path] = (tmp_path / "cache").iterdir()
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    assert [start(), start()] == [(42, True), (42, False)]


def test_changed_source_is_compiled_anew(start, tmp_path):
    start()
    (tmp_path / "kernels.py").write_text(SOURCE.replace("2 * value", "3 * value"))
    assert start() == (63, True)


def test_a_kernel_runs_where_no_cache_can_be_written(start, tmp_path):
    (tmp_path / "cache").touch()
    assert [start(), start()] == [(42, True), (42, True)]


def test_an_array_of_another_type_never_reaches_the_machine_code(start):
    with pytest.raises(TypeError, match="contiguous array of int32"):
        start(np.uint8)


@pytest.mark.skipif(os.name == "nt", reason="has no such folder")
def test_the_temporary_folder_is_used_only_while_it_is_private(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    *_, last = kernel_cache.folders()
    assert last.parent == tmp_path
    last.chmod(0o777)
    assert last not in kernel_cache.folders()


def test_cached_kernels_run_without_numba():
    import likewise.features.analyse  # noqa: F401

    compilation.all_machine_code()
    script = """
import sys, numpy, likewise.features.analyse as d
d.decode_or_analyse(d.encode_jpeg(numpy.zeros((300, 300, 3), "u1")), ["ccv", "histogram", "haralick", "hog"])
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
