import shutil
import sqlite3
from contextlib import closing

import pytest

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.errors import Conflict
from likewise.app.lenses.schemas import LensBody
from likewise.app.search.schemas import SearchBody
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.features.projection import Projection
from likewise.learning.metric.metric import Metric
from tests.pictures import picture

QUERY = SearchBody(image_id=1)


@pytest.fixture
def before(twenty_images, api, library, adapt):
    """Teaches the library, and returns its ranking for `QUERY`."""
    api.put_lens("default", learner="rma")
    api.post("/feedback", image_id=1, relevant=[2, 3], irrelevant=[4])
    api.post("/feedback", query_id=api.search_by(picture(77))["query_id"], relevant=[5])
    adapt()
    return library.search.run(QUERY)


@pytest.fixture
def reopened(opening, library_settings):
    """Opens the library as another process does, with none of the first one's memory."""
    return lambda: opening(library_settings)


def test_a_restart_recomputes_only_lost_indexes(before, reopened, library_settings, monkeypatch):
    for name in ("describe", "analyse"):
        monkeypatch.delattr(Analyser, name)
    with monkeypatch.context() as patch:
        patch.delattr(Projection, "fit")
        patch.delattr(Metric, "embed")
        with reopened() as library:
            assert library.lenses.get("default").status == "ready"
            assert library.search.run(QUERY) == before
    shutil.rmtree(library_settings.data_dir / "indexes")
    with reopened() as library:
        assert library.search.run(QUERY) == before
        library.lenses.put("shape", LensBody(descriptors=["hog"]))  # Nor does a new lens decode anything.
        assert len(library.search.run(SearchBody(image_id=1, lens="shape")).items) == 19


def test_one_process_sees_what_another_wrote(before, reopened, api, adapt):
    with reopened() as reader:
        reader.search.run(QUERY)
        [twin] = api.upload([picture(0, "BMP")])
        api.call("DELETE", "/images/2")
        found = [hit.id for hit in reader.search.run(QUERY).items]
        assert (found[0], 2 in found) == (twin, False)
        adapt()
        assert reader.search.run(QUERY).metric_version == 2


def test_a_changed_descriptor_is_never_mixed_with_its_old_vectors(before, reopened, library_settings):
    names = {"now": DESCRIPTORS["hog"].fingerprint, "then": "hog-of-an-earlier-release"}
    columns = {"vectors": "fingerprint", "example_vectors": "fingerprint", "metrics": "fingerprints"}
    with closing(sqlite3.connect(library_settings.data_dir / "likewise.db")) as database, database:
        for table, column in columns.items():
            database.execute(f"UPDATE {table} SET {column} = replace({column}, :now, :then)", names)
    with reopened() as library:
        with pytest.raises(Conflict, match="still being built"):
            library.search.run(QUERY)
        library.jobs.finish()
        after = library.search.run(QUERY)
    assert after.metric_version == 2
    assert [hit.id for hit in after.items[:2]] == [hit.id for hit in before.items[:2]]
