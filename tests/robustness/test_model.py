"""Any order of writes and restarts leaves the library as a plain model of it says."""

from contextlib import ExitStack
from functools import partial
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.pictures import picture

SEEDS = st.integers(0, 11)  # few, so that the same bytes come back
needs_images = precondition(lambda self: len(self.seeds) >= 3)


class Library(RuleBasedStateMachine):
    def __init__(self, open_library):
        super().__init__()
        self.open_library, self.stack = open_library, ExitStack()
        self.api = self.stack.enter_context(open_library())
        self.api.put_lens("default", descriptors=["histogram"], learner="rma", adapt_after=None)
        self.seeds = {}  # by image id
        self.judgements = {}  # by id: the query and the verdicts by image id
        self.keys = {}  # the id of each key’s judgement
        self.last_image = self.last_judgement = 0
        self.upload([0, 1, 2, 3])

    def teardown(self):
        self.stack.close()

    def some_images(self, data, least=1, most=1):
        ids = st.sampled_from(sorted(self.seeds))
        return data.draw(st.lists(ids, min_size=least, max_size=most, unique=True))

    @rule(seeds=st.lists(SEEDS, min_size=1, max_size=3))
    def upload(self, seeds):
        for seed, image_id in zip(seeds, self.api.upload(list(map(picture, seeds))), strict=True):
            if seed in self.seeds.values():
                assert self.seeds[image_id] == seed
            else:
                assert image_id > self.last_image
                self.seeds[image_id], self.last_image = seed, image_id

    @needs_images
    @rule(data=st.data())
    def delete(self, data):
        [gone] = self.some_images(data)
        self.api.call("DELETE", f"/images/{gone}")
        assert self.api.refusal("POST", "/search", json={"image_id": gone})[0] == 404
        del self.seeds[gone]
        self.judgements = {
            number: (query, {i: verdict for i, verdict in verdicts.items() if i != gone})
            for number, (query, verdicts) in self.judgements.items()
            if query != gone
        }

    @rule(data=st.data(), seed=SEEDS)
    def replace(self, data, seed):
        [image_id] = self.some_images(data)
        reply = self.api.request("PUT", f"/images/{image_id}/file", files={"file": ("new", picture(seed))})
        is_taken = seed in self.seeds.values() and self.seeds[image_id] != seed
        assert reply.status_code == (409 if is_taken else 200)
        if not is_taken:
            self.seeds[image_id] = seed
        nearest = self.api.search_by(picture(self.seeds[image_id]))["items"]
        assert image_id in [hit["id"] for hit in nearest if hit["distance"] <= nearest[0]["distance"] + 1e-4]

    @needs_images
    @rule(data=st.data(), key=st.sampled_from([None, "a", "b"]))
    def judge(self, data, key):
        query, *marked = self.some_images(data, least=1 if key else 2, most=4)
        verdicts = {image_id: data.draw(st.booleans()) for image_id in marked}
        right, wrong = ([i for i in marked if verdicts[i] is verdict] for verdict in (True, False))
        number = self.api.post("/feedback", image_id=query, relevant=right, irrelevant=wrong, key=key)["id"]
        if self.keys.get(key) in self.judgements:
            assert number == self.keys[key]
        else:
            assert number > self.last_judgement
            self.last_judgement = number
        self.judgements[number] = (query, verdicts)
        if key:
            self.keys[key] = number

    @precondition(lambda self: self.with_marks())
    @rule(data=st.data())
    def withdraw(self, data):
        number = data.draw(st.sampled_from(sorted(self.with_marks())))
        self.api.call("DELETE", f"/feedback/{number}")
        del self.judgements[number]

    @rule()
    def adapt(self):
        job_id = self.api.post("/lenses/default/adapt")["job_id"]
        self.api.library.jobs.finish()
        assert self.api.get(f"/jobs/{job_id}")["state"] == "done"
        assert not self.api.get("/lenses/default")["stale"]

    @rule()
    def restart(self):
        before = self.api.post("/search", image_id=min(self.seeds))
        self.stack.close()
        self.api = self.stack.enter_context(self.open_library())
        assert self.api.post("/search", image_id=min(self.seeds)) == before

    def with_marks(self):
        return {number: judged for number, judged in self.judgements.items() if judged[1]}

    @invariant()
    def has_exactly_the_live_images(self):
        assert sorted(image["id"] for image in self.api.get("/images")["items"]) == sorted(self.seeds)
        *others, newest = sorted(self.seeds)
        assert sorted(self.api.search(image_id=newest)) == others
        assert self.api.request("GET", f"/images/{newest}/file").content == picture(self.seeds[newest])

    @invariant()
    def has_exactly_the_judgements(self):
        assert self.with_marks() == {
            e["id"]: (
                e["image_id"],
                dict.fromkeys(e["relevant"], True) | dict.fromkeys(e["irrelevant"], False),
            )
            for e in self.api.get("/feedback")["items"]
        }


def test_the_library_agrees_with_its_model(opened, tmp_path):
    folders = (tmp_path / str(number) for number in count())
    limits = settings(max_examples=10, stateful_step_count=30, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Library(partial(opened, next(folders))), settings=limits)
