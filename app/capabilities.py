"""Names the capabilities' folders, for the server and the command line to mount."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Literal

# In the order of `--help`. Routes are tried in this order too, so the most frequent lead.
CAPABILITIES = (
    "search",
    "ingest",
    "shop",
    "images",
    "feedback",
    "lenses",
    "collections",
    "copies",
    "regions",
    "evaluation",
    "jobs",
    "status",
    "maintenance",
)


def mounted(part: Literal["routes", "commands"]) -> list[ModuleType]:
    """Imports that module of each capability that has it."""
    names = (f"likewise.app.{capability}.{part}" for capability in CAPABILITIES)
    return [import_module(name) for name in names if find_spec(name)]
