import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from likewise.app.analysis.decoders import ORDINARY_BYTES, POOL_BYTES, PROCESS_BYTES, Decoders
from likewise.features.errors import NeedsMemory, UndecodableImage

HEAVY = POOL_BYTES - PROCESS_BYTES - 1_000
ORPHANING = """
from likewise.app.analysis.decoders import Decoders
from tests.app.analysis.test_decoders import act
decoders = Decoders(1)
print(decoders.decode(b"pid", work=act), flush=True)
decoders.decode(b"hang", work=act) if input() == "busy" else input()
"""


def act(content, memory, need=0, folder=None):
    """Stands in for `decode` in the child."""
    if need > memory:
        raise NeedsMemory(need)
    match content:
        case b"die":
            os._exit(1)
        case b"hang":
            print("hanging", flush=True)
            threading.Event().wait()
        case b"refuse":
            raise UndecodableImage("no picture")
        case b"memory":
            return memory
        case b"company":
            mark = Path(folder, str(os.getpid()))
            mark.touch()
            time.sleep(0.3)
            present = len(list(Path(folder).iterdir()))
            mark.unlink()
            return present
        case b"meet":
            Path(folder, str(os.getpid())).touch()
            while len(list(Path(folder).iterdir())) < 2:
                time.sleep(0.01)
    return os.getpid()


@pytest.fixture
def pool():
    with closing(Decoders(2)) as decoders:
        decoders.decode = partial(decoders.decode, work=act)
        yield decoders


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_an_ordinary_file_is_sent_once_to_a_decoder_that_stays(pool):
    first = pool.decode(b"pid")
    assert pool.decode(b"memory", need=ORDINARY_BYTES - 1) == ORDINARY_BYTES
    with pytest.raises(NeedsMemory, match="too many pixels"):
        pool.decode(bytes(1_000), need=HEAVY)  # The file's own bytes count towards what can never fit.
    assert pool._budget.free == POOL_BYTES
    assert pool.decode(b"pid") == first != os.getpid()


@pytest.mark.parametrize("need", [0, pytest.param(HEAVY, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_failure_refuses_only_its_file_and_frees_the_budget(pool, need):
    for content, cause in ((b"refuse", "no picture"), (b"die", "crashed")):
        with pytest.raises(UndecodableImage, match=cause):
            pool.decode(content, need=need)
        assert pool._budget.free == POOL_BYTES
    assert pool.decode(b"memory", need=need) == (need or ORDINARY_BYTES)


def test_a_decoder_that_cannot_start_frees_the_budget(pool, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    with pytest.raises(FileNotFoundError):
        pool.decode(b"pid")
    assert pool._budget.free == POOL_BYTES


@pytest.mark.slow
def test_decoders_killed_while_idle_cost_nothing(pool, tmp_path):
    with ThreadPoolExecutor() as threads:
        idle = set(threads.map(lambda _: pool.decode(b"meet", folder=tmp_path), range(2)))
    for pid in idle:
        psutil.Process(pid).kill()
    assert pool.decode(b"pid") not in idle


def test_all_idle_decoders_but_one_stop(pool, tmp_path, monkeypatch):
    monkeypatch.setattr("likewise.app.analysis.decoders._IDLE_SECONDS", 0.1)
    with ThreadPoolExecutor() as threads:
        idle = set(threads.map(lambda _: pool.decode(b"meet", folder=tmp_path), range(2)))
    deadline = time.monotonic() + 30
    while not any(map(has_ended, idle)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert [pid for pid in idle if not has_ended(pid)] == [pool.decode(b"pid")]


def test_the_last_idle_decoder_stops_on_request(pool):
    idle = pool.decode(b"pid")
    pool.stop_idle()
    assert has_ended(idle) and pool.decode(b"pid") != idle


def test_a_decoder_that_hangs_is_stopped(pool, monkeypatch):
    pid = pool.decode(b"pid")
    with monkeypatch.context() as hurried, pytest.raises(UndecodableImage, match="took over"):
        hurried.setattr("likewise.app.analysis.decoders._TIMEOUT_SECONDS", 0.1)
        pool.decode(b"hang")
    assert has_ended(pid) and pool._budget.free == POOL_BYTES
    assert pool.decode(b"pid") != pid


@pytest.mark.slow
def test_heavy_files_take_turns(pool, tmp_path):
    with ThreadPoolExecutor() as threads:
        company = threads.map(lambda _: pool.decode(b"company", need=HEAVY // 2, folder=tmp_path), range(3))
        assert list(company) == [1, 1, 1]


@pytest.mark.slow
def test_a_heavy_file_displaces_idle_decoders_and_ends_its_own(pool, tmp_path):
    others = set(psutil.Process().children())
    with ThreadPoolExecutor() as threads:
        assert len(set(threads.map(lambda _: pool.decode(b"meet", folder=tmp_path), range(2)))) == 2
    pool.decode(b"pid", need=HEAVY)
    assert set(psutil.Process().children()) <= others


@pytest.mark.slow
@pytest.mark.parametrize("state", ["idle", "busy"])
def test_a_decoder_exits_when_its_parent_is_killed(state):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[3]}
    with subprocess.Popen([sys.executable, "-c", ORPHANING], text=True, **pipes) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        print(state, file=parent.stdin, flush=True)
        assert state == "idle" or parent.stdout.readline() == "hanging\n"
        parent.kill()
        try:
            parent.communicate(timeout=60)  # The child holds the same output open for as long as it lives.
        finally:
            with suppress(psutil.NoSuchProcess):
                child.kill()
