"""Lets the tests of one file start from copies of one library, which is quicker than filling each."""

import shutil

import pytest


def stocked(fill):
    """Turns `fill(api, library)` into a fixture for every test of its file. On SQLite it runs only once."""

    @pytest.fixture(autouse=True)
    def fixture(request, library_settings, tmp_path_factory):
        stock = tmp_path_factory.getbasetemp() / f"{fill.__module__}.{fill.__name__}"
        is_local = not library_settings.database_url
        if is_local and stock.exists():
            shutil.copytree(stock, library_settings.data_dir)
            return
        fill(request.getfixturevalue("api"), request.getfixturevalue("library"))
        if is_local:
            shutil.copytree(library_settings.data_dir, stock)

    return fixture
