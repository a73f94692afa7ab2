"""Decoding, descriptors and their projection. Arrays in, arrays out."""

import os

# These libraries report their use to their makers, and read the switch once, as they load. Only this package
# loads them, and child processes inherit the setting.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_XET_TELEMETRY_ENABLED="0")
