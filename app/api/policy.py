"""What a route declares of itself: who may call it, and how large its body may be.

A route joins these with `|` in its `openapi_extra`, so `/openapi.json` shows them too.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastapi.routing import APIRoute, iter_route_contexts
from starlette.routing import BaseRoute, compile_path

API = "/api/v1"

Declaration = dict[str, Any]

ANYONE: Declaration = {"x-access": "anyone"}
READ: Declaration = {"x-access": "read", "security": [{"HTTPBearer": []}]}
WRITE: Declaration = READ | {"x-access": "write"}

FILES: Declaration = {"x-body": "uploads"}
VECTORS: Declaration = {"x-body": "lists of vectors"}

SIGNED: Declaration = {"x-signed": True}
"""A shop's visitor may fetch it by the signed address that a search has given."""


def storefront(cost: int) -> Declaration:
    """Opens a route to the public key. A request takes `cost` of the visitor's rate."""
    return {"x-storefront-cost": cost}


@dataclass(frozen=True)
class Policy:
    """A route's declaration, with the parameters in a request's path."""

    access: str
    body: str | None = None
    storefront_cost: int | None = None
    signed: bool = False
    parameters: dict[str, str] | None = None


class Policies:
    """Finds a request's policy before its body is read, and so before FastAPI has routed it."""

    def __init__(self, routes: Sequence[BaseRoute]) -> None:
        self._by_method: dict[str, list[tuple[re.Pattern[str], Declaration]]] = {}
        for route in iter_route_contexts(routes):
            if isinstance(route.original_route, APIRoute) and not (route.path or "").startswith("/docs"):
                declared = {
                    key.removeprefix("x-").replace("-", "_"): value
                    for key, value in (route.openapi_extra or {}).items()
                    if key.startswith("x-")
                }
                if "access" not in declared:
                    raise TypeError(f"The route {route.name} does not declare who may call it.")
                for method in route.methods or ():
                    self._by_method.setdefault(method, []).append(
                        (compile_path(route.path or "")[0], declared)
                    )

    def of(self, method: str, path: str) -> Policy:
        for pattern, declared in self._by_method.get(method, ()):
            if found := pattern.match(path):
                return Policy(**declared, parameters=found.groupdict())
        # The page's files hold nothing of the library. Which routes exist is told only to those who may read.
        return Policy("read" if path.startswith(API) else "anyone")
