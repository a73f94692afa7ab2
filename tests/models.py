"""The real pretrained models, which tests download once."""

import importlib.util

import pytest

from likewise.features.descriptors.neural.checkpoints import ModelMissing
from likewise.features.descriptors.registry import NEURAL

needs_transformers = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("torch", "transformers"))),
    reason="the extra `gpu` is not installed: python3 run.py install gpu",
)


def require_model(name):
    """Skips the test if the descriptor is a neural one whose model is absent. A damaged one fails it."""
    if name in NEURAL:
        try:
            NEURAL[name].describe([])
        except ModelMissing as lack:
            pytest.skip(str(lack))
