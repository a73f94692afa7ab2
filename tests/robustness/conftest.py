from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest

from likewise.app.analysis import analyser as analysis
from likewise.app.common.settings import Settings
from likewise.app.lenses import scheduling
from likewise.app.library import open_library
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
            with open_library(Settings(data, decoders=1)) as library:
                api.library, app.state.library = library, library
                yield api

    with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
        api = Client(http)
        yield open_directory
