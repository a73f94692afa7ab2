from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest

from likewise.app.core import scheduling
from likewise.app.library import Library
from likewise.app.services import open_services
from likewise.app.settings import Settings
from likewise.app.workers import analysis
from tests.client import Client


@pytest.fixture(scope="session")
def opened(server, decoders):
    """Opens a data directory behind the shared server. Jobs wait for `api.library.jobs.finish()`."""
    app, url = server
    shared = SimpleNamespace(decode=decoders.decode, close=lambda: None)

    @contextmanager
    def open_directory(data):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(scheduling, "_DEBOUNCE", timedelta(0))
            patch.setattr(analysis, "Decoders", lambda _: shared)
            with open_services(Settings(data, decoders=1)) as library:
                api.library, app.state.library = library, Library(library)
                yield api

    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        api = Client(http)
        yield open_directory
