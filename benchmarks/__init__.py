"""Scripts that measure quality, speed and memory. Run them from the checkout with `python -m`."""

import os

from likewise.features.telemetry import SWITCHES

os.environ.update(SWITCHES)  # Some peers load the same libraries.
