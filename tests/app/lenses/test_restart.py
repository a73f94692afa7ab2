import io
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from likewise.app.analysis.decoders import Decoders
from likewise.app.common.errors import Conflict
from likewise.app.common.settings import Settings
from likewise.app.feedback.schemas import FeedbackBody
from likewise.app.ingest.uploads import Upload
from likewise.app.library import open_library
from likewise.app.search.queries import ImageQuery
from likewise.app.search.search import SearchRequest
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.features.projection import Projection
from likewise.learning.metric.metric import Metric
from tests.pictures import picture, pictures

QUERY = SearchRequest(ImageQuery(1), "default", 20)


def upload(library, contents):
    return [outcome.id for outcome in library.uploads.add([Upload("a", io.BytesIO(c)) for c in contents])]


@pytest.fixture
def taught(tmp_path):
    """The settings of a closed library that has learned, and its ranking for `QUERY`."""
    settings = Settings(tmp_path / "library", decoders=1)
    with open_library(settings) as library:
        upload(library, pictures(20))
        library.lenses.put("default", {"learner": "rma"})
        library.judgements.record(FeedbackBody(image_id=1, relevant=[2, 3], irrelevant=[4]))
        outside = library.queries.of_picture(picture(77), "default")
        library.judgements.record(FeedbackBody(query_id=outside.public_id, relevant=[5]))
        library.lenses.adapt("default")
        library.jobs.finish()
        return settings, library.search.rank(QUERY)


def test_a_restart_recomputes_nothing(taught, monkeypatch):
    settings, before = taught
    for owner, name in [(Decoders, "decode"), (Projection, "fit"), (Metric, "embed")]:
        monkeypatch.delattr(owner, name)
    with open_library(settings) as library:
        assert library.lenses.get("default").status == "ready"
        assert library.search.rank(QUERY) == before


def test_a_new_lens_decodes_nothing(taught, monkeypatch):
    monkeypatch.delattr(Decoders, "decode")
    with open_library(taught[0]) as library:
        library.lenses.put("shape", {"descriptors": ["hog"]})
        assert len(library.search.rank(replace(QUERY, lens="shape")).items) == 19


def test_lost_indexes_are_rebuilt(taught):
    settings, before = taught
    shutil.rmtree(settings.data_dir / "indexes")
    with open_library(settings) as library:
        assert library.search.rank(QUERY) == before


def test_one_process_sees_what_another_wrote(taught):
    with open_library(taught[0]) as reader, open_library(taught[0]) as writer:
        reader.search.rank(QUERY)
        [twin] = upload(writer, [picture(0, "BMP")])
        writer.images.delete([2])
        found = [hit.id for hit in reader.search.rank(QUERY).items]
        assert (found[0], 2 in found) == (twin, False)
        writer.lenses.adapt("default")
        writer.jobs.finish()
        assert reader.search.rank(QUERY).metric_version == 2


def test_a_changed_descriptor_is_never_mixed_with_its_old_vectors(taught):
    settings, before = taught
    names = {"now": DESCRIPTORS["hog"].fingerprint, "then": "hog-of-an-earlier-release"}
    with closing(sqlite3.connect(settings.data_dir / "likewise.db")) as database, database:
        for table, column in (
            ("vectors", "fingerprint"),
            ("example_vectors", "fingerprint"),
            ("metrics", "fingerprints"),
        ):
            database.execute(f"UPDATE {table} SET {column} = replace({column}, :now, :then)", names)
    with open_library(settings) as library:
        with pytest.raises(Conflict, match="still being built"):
            library.search.rank(QUERY)
        library.jobs.finish()
        after = library.search.rank(QUERY)
    assert after.metric_version == 2
    assert [hit.id for hit in after.items[:2]] == [hit.id for hit in before.items[:2]]
