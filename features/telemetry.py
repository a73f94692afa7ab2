"""Keeps the libraries that run and fetch networks from reporting their use to their makers."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SWITCHES = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_XET_TELEMETRY_ENABLED": "0"}

_lock = threading.Lock()
_users = 0
_before: dict[str, str] = {}


@contextmanager
def without_telemetry() -> Iterator[None]:
    """Sets the switches while those libraries load, which is when they read them.

    The environment belongs to the user's program, so the last thread to leave puts it back.
    """
    global _users, _before
    with _lock:
        if not _users:
            _before = {name: os.environ[name] for name in SWITCHES if name in os.environ}
            os.environ.update(SWITCHES)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                for name in SWITCHES.keys() - _before.keys():
                    os.environ.pop(name, None)
                os.environ.update(_before)
