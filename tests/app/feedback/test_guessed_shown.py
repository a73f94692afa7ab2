import pytest

from likewise.app.feedback import judgements
from likewise.app.search.search import Search
from tests.pictures import pictures
from tests.stocking import stocked


@stocked
def twelve_images(api, library):
    api.upload(pictures(12))
    api.put_lens("default", learner="rma", adapt_after=None)


@pytest.fixture
def ranked(api, monkeypatch):
    monkeypatch.setattr(judgements, "_GUESS_WITHIN", 8)
    return api.search(image_id=1)


@pytest.fixture
def shown_to_learner(adapt, around_learning):
    def run():
        seen = []
        around_learning(lambda evidence, _: seen.extend(evidence.judgements))
        adapt()
        return [[row + 1 for row in judgement.shown] for judgement in seen]

    return run


def test_the_learner_alone_gets_the_ranking_down_to_the_last_mark(api, ranked, shown_to_learner):
    entry = api.post("/feedback", image_id=1, relevant=[ranked[4], ranked[1]])
    # Nothing is guessed for a far mark, or where the user said more.
    api.post("/feedback", image_id=1, relevant=[ranked[1], ranked[8]])
    api.post("/feedback", image_id=1, relevant=[ranked[3]], irrelevant=[ranked[0]])
    api.post("/feedback", image_id=1, relevant=[ranked[3]], shown=[ranked[3]])
    assert shown_to_learner() == [ranked[:5], [], [], [ranked[3]]]
    assert entry["shown"] == []
    assert "shown" not in api.get("/lenses/default/export")["judgements"][0]


def test_a_failed_guess_does_not_cost_the_feedback(api, ranked, monkeypatch):
    monkeypatch.setattr(Search, "run", lambda *_, **__: 1 / 0)
    assert api.post("/feedback", image_id=1, relevant=ranked[:1])["relevant"] == ranked[:1]
