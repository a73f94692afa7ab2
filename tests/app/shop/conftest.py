import pytest

from tests.pictures import pictures
from tests.visitors import serving_a_shop


@pytest.fixture(scope="session")
def visiting():
    with serving_a_shop() as visit:
        yield visit


@pytest.fixture
def visitor(api, library, visiting):
    """One with the public key, of a library of twelve images."""
    api.upload(pictures(12))
    return visiting(library)
