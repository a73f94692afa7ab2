import pytest

from likewise.app.lenses import adaptation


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
