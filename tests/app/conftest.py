import io
import shutil

import pytest

from likewise.app.common.settings import Settings
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses import adaptation
from tests.pictures import pictures


@pytest.fixture
def twenty_images(tmp_path_factory, opening, library_settings):
    """Starts a local `library` with `pictures(20)`, which are uploaded once. Name it before `api`."""
    if not (template := tmp_path_factory.getbasetemp() / "twenty-images").exists():
        with opening(Settings(template, decoders=1)) as library:
            library.uploads.add([Upload(f"{n}.png", io.BytesIO(one)) for n, one in enumerate(pictures(20))])
            library.jobs.finish()
    shutil.copytree(template, library_settings.data_dir)


@pytest.fixture
def adapt(api, library):
    """Adapts the default lens, and returns its state afterwards."""

    def run():
        job = api.post("/lenses/default/adapt")["job_id"]
        library.jobs.finish()
        assert api.get(f"/jobs/{job}")["error"] is None
        return api.get("/lenses/default")

    return run


@pytest.fixture
def around_learning(monkeypatch):
    """Passes each adaptation's evidence and outcome through a function, which may replace the outcome."""
    learn = adaptation.learn

    def install(function):
        def wrapped(learner, evidence, *arguments, **options):
            outcome = learn(learner, evidence, *arguments, **options)
            return outcome if learner == "euclidean" else function(evidence, outcome) or outcome

        monkeypatch.setattr(adaptation, "learn", wrapped)

    return install
