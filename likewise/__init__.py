"""The public Python surface of likewise. Its subpackages are internal.

The names load on first use, so that the command and its decoders do not import scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["BED", "RCA", "RMA", "ConstrainedKMeans", "DistBoost", "Fisherfaces", "Xing", "__version__"]

if TYPE_CHECKING:
    from likewise.learning.estimators.kmeans import ConstrainedKMeans
    from likewise.learning.estimators.methods import BED, RCA, RMA, DistBoost, Fisherfaces, Xing

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        home = "kmeans" if name == "ConstrainedKMeans" else "methods"
        estimator = getattr(import_module(f"{__name__}.learning.estimators.{home}"), name)
        estimator.__module__ = __name__  # Pickles and messages then give the public name.
        return estimator

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__") and name not in __all__)]
