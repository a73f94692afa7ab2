#!/usr/bin/env python3
"""Runs likewise from this checkout, installing what it needs into .venv first.

python3 run.py serve --demo     or any other likewise command
python3 run.py test             the quick tests
python3 run.py test --all       also the slow tests, or those alone with --slow; other arguments go to pytest
python3 run.py lint             the Python linters
python3 run.py install heic     optional extras: heic, jxl, raw, video, neural, gpu, cluster
"""

from __future__ import annotations  # An old Python must get as far as being told so.

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn, TextIO

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = {"cluster", "gpu", "heic", "jxl", "neural", "raw", "video"}
STAMP = ENVIRONMENT / "likewise-installed"


def require_supported_platform() -> None:
    """Elsewhere the lock has no wheels, and pip would fail minutes later, inside a compiler."""
    if platform.python_implementation() != "CPython" or not (3, 11) <= sys.version_info[:2] <= (3, 14):
        found = f"{platform.python_implementation()} {sys.version_info[0]}.{sys.version_info[1]}"
        sys.exit(f"likewise needs CPython 3.11 to 3.14, and this is {found}.")
    system, machine = platform.system(), platform.machine()
    if system == "Linux":
        library, release = platform.libc_ver()
        fits = machine in ("x86_64", "aarch64") and library == "glibc" and numbers(release) >= [2, 28]
        found = f"Linux on {machine} " + (f"with {library} {release}" if library else "without glibc")
    elif system == "Darwin":
        release = platform.mac_ver()[0]
        fits, found = machine == "arm64" and numbers(release) >= [12], f"macOS {release} on {machine}"
    else:
        # On Windows, `machine` is the processor's even under a Python for another.
        found = sysconfig.get_platform()
        fits = found == "win-amd64" or (found == "win-arm64" and sys.version_info[:2] >= (3, 13))
    if not fits or sys.maxsize < 2**32:
        sys.exit(
            "likewise needs a 64-bit Python on Linux with glibc 2.28 or later, on macOS 12 or later with "
            f"Apple silicon, or on Windows (on Arm, Python 3.13 or later). This one is for {found}. "
            "The container runs on other systems: see docs/guide/operate.md."
        )


def numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".") if part.isdigit()]


def run(program: str, *arguments: str, output: TextIO | None = None) -> None:
    if status := subprocess.run([PROGRAMS / program, *arguments], cwd=ROOT, stdout=output).returncode:
        sys.exit(status)


def create_environment() -> None:
    if subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT]).returncode:
        shutil.rmtree(ENVIRONMENT, ignore_errors=True)
        sys.exit("Python cannot create an environment. On Debian and Ubuntu: apt install python3-venv")


def install(extras: list[str]) -> None:
    """Installs the locked versions, unless these very ones are there already."""
    recipe = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "requirements.lock").read_bytes()
    digest = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest()
    earlier_digest, *earlier_extras = STAMP.read_text().split() if STAMP.exists() else [""]
    wanted = sorted({*extras, *earlier_extras})
    if (earlier_digest, earlier_extras) == (digest, wanted):
        return
    print("Installing likewise into .venv. This takes a minute or two, once.", file=sys.stderr)
    if not STAMP.exists():
        create_environment()
    target = ".[" + ",".join(wanted) + "]" if wanted else "."
    options = "--quiet", "--disable-pip-version-check", "--constraint", "requirements.lock"
    run("python", "-m", "pip", "install", *options, "--editable", target, output=sys.stderr)
    STAMP.write_text(" ".join([digest, *wanted]))


def test(arguments: list[str]) -> None:
    install(["dev"])
    tier = {(): ["-m", "not slow"], ("--all",): [], ("--slow",): ["-m", "slow"]}.get(tuple(arguments))
    run("pytest", *(arguments if tier is None else ["--numprocesses=2", "--dist=loadfile", *tier]))


def lint() -> None:
    install(["dev"])
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")


def become_likewise(arguments: list[str]) -> NoReturn:
    install([])
    command = [str(PROGRAMS / "likewise"), *arguments]
    if os.name == "nt":
        sys.exit(subprocess.run(command).returncode)
    os.execv(command[0], command)


if __name__ == "__main__":
    require_supported_platform()
    if sys.argv[1:2] == ["test"]:
        test(sys.argv[2:])
    elif sys.argv[1:] == ["lint"]:
        lint()
    elif sys.argv[1:2] == ["install"]:
        if unknown := set(sys.argv[2:]) - EXTRAS:
            sys.exit(f"There is no extra {min(unknown)!r}. Choose from {', '.join(sorted(EXTRAS))}.")
        install(sys.argv[2:])
    else:
        become_likewise(sys.argv[1:])
