"""A pytest plug-in that marks as slow the tests that need a browser, a model, servers or many processes."""

import re

import pytest

_SLOW = re.compile(r"tests/(benchmarks|browser|e2e|robustness)/|\[.*(cluster|dinov2|pgvector|s3|siglip)")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW.search(item.nodeid) or "cluster" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
