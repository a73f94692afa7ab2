import shutil
from contextlib import ExitStack, closing

import pytest

from likewise.app.common.stores import open_database


@pytest.fixture
def open_again(library_settings, empty_database):
    if not library_settings.database_url:
        library_settings.data_dir.mkdir(exist_ok=True)
        shutil.copy(empty_database, library_settings.data_dir)
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(open_database(library_settings)))


@pytest.fixture
def database(open_again):
    return open_again()
