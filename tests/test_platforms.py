import tomllib
from types import SimpleNamespace

import pytest
from packaging.specifiers import SpecifierSet

import run

PROJECT = tomllib.loads((run.ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture
def refusal(monkeypatch):
    """What run.py says on such a machine, or None if it goes on."""

    def on(system="Linux", machine="x86_64", release="2.36", python=(3, 12), libc="glibc", bits=64):
        described = SimpleNamespace(
            python_implementation=lambda: "CPython",
            system=lambda: system,
            machine=lambda: machine,
            libc_ver=lambda: (libc, release),
            mac_ver=lambda: (release,),
        )
        said = []
        interpreter = SimpleNamespace(version_info=python, maxsize=2 ** (bits - 1) - 1, exit=said.append)
        monkeypatch.setattr(run, "platform", described)
        monkeypatch.setattr(run, "sysconfig", SimpleNamespace(get_platform=lambda: machine))
        monkeypatch.setattr(run, "sys", interpreter)
        run.require_supported_platform()
        return said[0] if said else None

    return on


@pytest.mark.parametrize("minor", range(9, 17))
def test_run_and_pip_accept_the_same_pythons(refusal, minor):
    said = refusal(python=(3, minor))
    assert (said is None) == (f"3.{minor}" in SpecifierSet(PROJECT["requires-python"])) == (11 <= minor <= 14)
    assert said is None or f"3.11 to 3.14, and this is CPython 3.{minor}" in said


@pytest.mark.parametrize(
    ("machine", "named"),
    [
        ({"machine": "aarch64", "release": "2.28"}, None),
        ({"system": "Darwin", "machine": "arm64", "release": "26.1"}, None),
        ({"system": "Windows", "machine": "win-amd64"}, None),
        ({"system": "Windows", "machine": "win-arm64", "python": (3, 13)}, None),
        ({"system": "Windows", "machine": "win-arm64", "python": (3, 11)}, "win-arm64"),
        ({"system": "Windows", "machine": "win32", "bits": 32}, "win32"),
        ({"system": "Darwin", "release": "15.5"}, "macOS 15.5 on x86_64"),
        ({"system": "Darwin", "machine": "arm64", "release": "11.7"}, "macOS 11.7"),
        ({"release": "2.17"}, "glibc 2.17"),
        ({"libc": "", "release": ""}, "without glibc"),
        ({"machine": "aarch64", "bits": 32}, "64-bit"),
        ({"system": "FreeBSD", "machine": "freebsd-14-amd64"}, "freebsd"),
    ],
)
def test_a_platform_without_wheels_is_named(refusal, machine, named):
    said = refusal(**machine)
    assert named in said if named else said is None


def test_run_offers_every_extra():
    assert PROJECT["optional-dependencies"].keys() - {"dev"} == run.EXTRAS
