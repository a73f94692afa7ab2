import gc
import importlib
import os
import shutil
import sqlite3
import uuid
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from datetime import timedelta
from functools import cache
from json import loads
from types import SimpleNamespace

import httpx
import pytest
import sqlalchemy as sa
import typer.main
from hypothesis import settings
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

from likewise.app.analysis import analyser as analysis
from likewise.app.analysis.decoders import Decoders
from likewise.app.api.application import create_app
from likewise.app.cli.demo import write_demo_pictures
from likewise.app.cli.main import cli
from likewise.app.common.settings import DATABASE_FILE, Settings
from likewise.app.lenses import scheduling
from likewise.app.library import open_library
from likewise.features.telemetry import SWITCHES
from likewise.storage.db.sqlite import SqliteDatabase
from tests.client import Client
from tests.cluster import running_cluster, settings_in
from tests.servers import serving_app

os.environ.update(SWITCHES)  # Some tests load those libraries themselves.

pytest.register_assert_rewrite("tests.app.sdk.stories")

pytest_plugins = ["tests.skips", "tests.tiers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Each full collection would walk all the loaded modules, which takes a fifth of a second.


class CompiledStatements(dict):
    """One cache for all engines of a kind. Each test opens a library, and would compile its SQL anew."""

    def get(self, key):
        return super().get(self._shared(key))

    def __setitem__(self, key, compiled):
        super().__setitem__(self._shared(key), compiled)

    def _shared(self, key):
        return tuple(type(part) if isinstance(part, sa.Dialect) else part for part in key)


_COMPILED = CompiledStatements()
sa.event.listen(sa.Engine, "engine_connect", lambda conn: conn.execution_options(compiled_cache=_COMPILED))


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """The runner builds every command from its function anew for each call, which outlasts most calls."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.main, "get_group", cache(typer.main.get_group))
        yield


@pytest.fixture(scope="session", autouse=True)
def one_thread_for_matrices():
    """As in the command. SciPy brings a library of its own, which must be loaded to be limited."""
    importlib.import_module("scipy.linalg")
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures") / "demo"
    write_demo_pictures(folder)
    return folder


@pytest.fixture(scope="session")
def decoders():
    """Shared, like the server: starting them takes longer than most tests."""
    with closing(Decoders(1)) as shared:
        yield shared


@pytest.fixture(scope="session")
def server():
    app = create_app(None)
    with serving_app(app) as url:
        yield app, url


@pytest.fixture(scope="session")
def cluster():
    with running_cluster() as running:
        yield running


def pytest_generate_tests(metafunc):
    if (
        metafunc.definition.get_closest_marker("on_both_stores")
        and "library_settings" in metafunc.fixturenames
    ):
        metafunc.parametrize("library_settings", ["local", "cluster"], indirect=True)


@pytest.fixture
def library_settings(request, tmp_path):
    if getattr(request, "param", "local") == "local":
        return Settings(tmp_path / "library", decoders=1)
    return settings_in(tmp_path / "library", request.getfixturevalue("cluster").new_library())


@pytest.fixture
def opening(decoders, monkeypatch):
    """Opens a library's services with the shared decoders."""

    @contextmanager
    def open_with(settings):
        with monkeypatch.context() as patch:
            patch.setattr(
                analysis, "Decoders", lambda _: SimpleNamespace(decode=decoders.decode, close=lambda: None)
            )
            with open_library(settings) as opened:
                patch.undo()
                yield opened

    return open_with


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Migrated once, since that takes longer than most tests."""
    SqliteDatabase(path := tmp_path_factory.mktemp("empty") / DATABASE_FILE).close()
    return path


@pytest.fixture(scope="session")
def template_database(empty_database, tmp_path_factory):
    """What each test's library begins as: opened once, so that its lens is fitted."""
    copy = shutil.copy(empty_database, folder := tmp_path_factory.mktemp("opened"))
    with open_library(Settings(folder, decoders=1)):
        return copy


@pytest.fixture
def new_library(library_settings, opening, template_database, monkeypatch):
    """Opens an empty library in a folder. Its jobs run only when a test says `library.jobs.finish()`."""
    monkeypatch.setattr(scheduling, "_DEBOUNCE", timedelta(0))

    def open_in(folder):
        if not library_settings.database_url and not folder.exists():
            folder.mkdir()
            with closing(sqlite3.connect(shutil.copy(template_database, folder))) as database, database:
                database.execute("UPDATE library SET library_id = ?", [uuid.uuid4().hex])
        return opening(replace(library_settings, data_dir=folder))

    return open_in


@pytest.fixture
def library(new_library, library_settings):
    with new_library(library_settings.data_dir) as opened:
        yield opened


@pytest.fixture
def api(library, server):
    app, url = server
    app.state.library = library
    with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False) as http:
        yield Client(http)


@pytest.fixture
def command(library, library_settings, monkeypatch):
    """Runs a command on the library that `api` serves, and returns its JSON. A refusal is raised.

    With `json=False` it returns the result, with its `stdout`, `stderr` and `exit_code`.
    """
    monkeypatch.setattr("likewise.app.library.open_library", lambda _: nullcontext(library))

    def run(*arguments, json=True, **options):
        flags = [*map(str, arguments), *["--json"] * json, "--data", str(library_settings.data_dir)]
        result = CliRunner().invoke(cli, flags, catch_exceptions=False, **options)
        return loads(result.stdout) if json else result

    return run
