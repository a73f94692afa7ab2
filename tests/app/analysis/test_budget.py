import threading
from concurrent.futures import ThreadPoolExecutor

from likewise.app.analysis.decoders import Budget


def test_claims_that_fit_are_held_together():
    budget = Budget(10)
    with budget.holding(4), budget.holding(6):
        assert budget.free == 0
    assert budget.free == 10


def test_a_claim_past_the_total_waits_until_it_is_alone():
    budget, admitted = Budget(10), threading.Event()

    def claim():
        with budget.holding(25):
            admitted.set()
            return budget.free

    with ThreadPoolExecutor() as threads:
        with budget.holding(1):
            large = threads.submit(claim)
            assert not admitted.wait(0.05)
        assert large.result(60) == -15
