import shutil

import pytest

from likewise.app.common.settings import Settings
from likewise.app.lenses.schemas import LensBody
from likewise.app.library import open_library


@pytest.fixture(scope="session")
def template_database(empty_database, tmp_path_factory):
    """Has a default lens with one short descriptor: refitting the usual one takes longer than an import."""
    copy = shutil.copy(empty_database, data := tmp_path_factory.mktemp("plain"))
    with open_library(Settings(data, decoders=1)) as library:
        library.lenses.put("default", LensBody(descriptors=["histogram"]))
        library.jobs.finish()
    return copy
