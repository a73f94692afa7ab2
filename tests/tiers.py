"""A pytest plug-in that marks as slow the tests that need a browser, a model, servers or many processes."""

import re

import pytest

_SLOW_FOLDERS = r"tests/(benchmarks|browser|e2e|robustness)\b"
_SLOW = re.compile(rf"{_SLOW_FOLDERS}|\[.*(cluster|dinov2|pgvector|s3|siglip)")


def pytest_ignore_collect(collection_path, config):
    """Spares the quick tier the imports of the slow folders."""
    is_quick = config.getoption("markexpr") == "not slow"
    return (is_quick and re.search(f"{_SLOW_FOLDERS}$", collection_path.as_posix()) is not None) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW.search(item.nodeid) or "cluster" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
