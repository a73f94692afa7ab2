"""The real pretrained models, which tests download once."""

import importlib.util
import os

import pytest

from likewise.features.descriptors.neural.checkpoints import ModelMissing
from likewise.features.descriptors.registry import NEURAL
from likewise.features.telemetry import without_telemetry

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


def require_resnet():
    """Returns the folder of microsoft/resnet-50, which is downloaded only in CI."""
    with without_telemetry():
        from huggingface_hub import snapshot_download

        try:
            return snapshot_download(
                "microsoft/resnet-50",
                revision="34c2154c194f829b11125337b98c8f5f9965ff19",
                allow_patterns=["config.json", "model.safetensors"],
                local_files_only=not os.environ.get("CI"),
            )
        except OSError:
            pytest.skip("microsoft/resnet-50 is not in the model cache: with CI=true, the test downloads it")
