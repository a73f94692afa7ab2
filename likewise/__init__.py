"""The public Python surface of likewise. Its subpackages are internal.

The names load on first use, so that the import is quick, and the command's decoders stay small.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "BED",
    "RCA",
    "RMA",
    "Added",
    "Auto",
    "Client",
    "Collection",
    "Conflict",
    "ConstrainedKMeans",
    "DistBoost",
    "Error",
    "Evaluation",
    "Fisherfaces",
    "Forbidden",
    "Gallery",
    "Hit",
    "Hits",
    "Image",
    "Imported",
    "InvalidRequest",
    "Lens",
    "Library",
    "Match",
    "NotFound",
    "Unavailable",
    "Xing",
    "__version__",
    "evaluate",
]

if TYPE_CHECKING:
    from likewise.app.evaluation.results import Evaluation
    from likewise.app.lenses.schemas import Lens
    from likewise.app.sdk.errors import Conflict, Error, Forbidden, InvalidRequest, NotFound, Unavailable
    from likewise.app.sdk.evaluation import evaluate
    from likewise.app.sdk.local import Library
    from likewise.app.sdk.remote import Client
    from likewise.app.sdk.results import Added, Collection, Gallery, Hit, Hits, Image, Imported, Match
    from likewise.learning.estimators.kmeans import ConstrainedKMeans
    from likewise.learning.estimators.methods import BED, RCA, RMA, Auto, DistBoost, Fisherfaces, Xing

    __version__: str
else:
    _HOMES = {
        "app.evaluation.results": "Evaluation",
        "app.sdk.errors": "Conflict Error Forbidden InvalidRequest NotFound Unavailable",
        "app.sdk.evaluation": "evaluate",
        "app.sdk.local": "Library",
        "app.sdk.remote": "Client",
        "app.sdk.results": "Added Collection Gallery Hit Hits Image Imported Match",
        "app.lenses.schemas": "Lens",
        "learning.estimators.kmeans": "ConstrainedKMeans",
        "learning.estimators.methods": "BED RCA RMA Auto DistBoost Fisherfaces Xing",
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        home = next(home for home, names in _HOMES.items() if name in names.split())
        public = getattr(import_module(f"{__name__}.{home}"), name)
        public.__module__ = __name__  # Pickles and messages then give the public name.
        return public

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__") and name not in __all__)]
