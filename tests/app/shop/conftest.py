import shutil

import pytest

from tests.visitors import serving_a_shop


@pytest.fixture
def fill():
    """A module may give a function here, which fills the library before each of its tests."""


@pytest.fixture(scope="session")
def templates():
    return {}


@pytest.fixture
def filled(fill, templates, library_settings, opening, visiting, tmp_path_factory):
    """Fills a local library once and copies it, since describing pictures takes longer than most tests."""
    if fill in templates and not library_settings.database_url:
        shutil.copytree(templates[fill], library_settings.data_dir)
    elif fill:
        with opening(library_settings) as library:
            fill(visiting(library).as_owner(), library)
        if not library_settings.database_url:
            copy = tmp_path_factory.mktemp("template") / "library"
            templates[fill] = shutil.copytree(library_settings.data_dir, copy)


@pytest.fixture
def library(filled, library):
    return library


@pytest.fixture(scope="session")
def visiting():
    with serving_a_shop() as visit:
        yield visit


@pytest.fixture
def visitor(library, visiting):
    """One with the public key."""
    return visiting(library)
