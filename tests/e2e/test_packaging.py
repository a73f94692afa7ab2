import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.loop import run_the_loop

ROOT = Path(__file__).resolve().parents[2]
UV = [Path(sys.executable).with_name("uv"), "--quiet", "--system-certs"]
INSTALLED_FILES = "import importlib.metadata as m; print(*m.files('likewise'), sep='\\n')"
PROGRAM = """
import likewise

def names(library: likewise.Library | likewise.Client) -> list[str]:
    hits = library.search("query.jpg", where={"tag": "summer"})
    return [hit.name for hit in library.refine(hits, relevant=hits[:2])]

likewise.Auto().fit([[0.0], [1.0]], [0, 1])
names(likewise.Library("library"))[0] + 1
"""


def wheel(folder):
    """Built from the source distribution, which so must be whole too."""
    subprocess.run([*UV, "build", "--out-dir", folder, ROOT], check=True)
    [built] = folder.glob("*.whl")
    return built


def repository(_folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, repository])
def test_an_install_is_one_package_and_runs_the_loop_beside_the_users_own_modules(
    source, demo_folder, tmp_path
):
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.run([*UV, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    install = ["pip", "install", "--python", python, "--constraint", ROOT / "requirements.lock"]
    subprocess.run([*UV, *install, source(tmp_path)], check=True)
    files = subprocess.check_output([python, "-I", "-c", INSTALLED_FILES], text=True).split()
    names = {name.split("/")[0] for name in files if not name.startswith("..") and ".dist-info/" not in name}
    assert names == {"likewise"}
    needed = {path.relative_to(ROOT).as_posix() for path in (ROOT / "static").rglob("*.*s")}
    assert {f"likewise/{name}" for name in (*needed, "py.typed", "app/evaluation/report.css")} <= set(files)

    (project := tmp_path / "project").mkdir()
    for name in ("app", "features", "learning", "static", "storage"):
        (project / f"{name}.py").write_text("raise SystemExit('the user\\'s own module was imported')")
    options = {"command": python.with_name("likewise"), "cwd": project, "PYTHONPATH": str(project)}
    run_the_loop(demo_folder, tmp_path / "library", **options)

    if source is wheel:
        (script := tmp_path / "script.py").write_text(PROGRAM)
        mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python, script.name]
        checked = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True)
        # Its last line is wrong, which shows that the types arrive.
        [error] = [line for line in checked.stdout.splitlines() if "error:" in line]
        assert error.startswith("script.py:9:") and '"str" and "int"' in error
