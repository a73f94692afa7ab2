"""What a route declares of itself: who may call it, and how large its body may be.

A route joins these with `|` in its `openapi_extra`, so `/openapi.json` shows them too.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastapi.routing import APIRoute, iter_route_contexts
from starlette.routing import BaseRoute, compile_path

API = "/api/v1"
POLICY = "likewise.policy"  # the key of a request's `Policy` in its scope
FROM_STOREFRONT = "likewise.from_storefront"  # in the scope of a request that the public key lets in
# These hold nothing of the library, and the page needs them to offer its sign-in.
_PAGE_FILES = ("/static/", "/static-offline-docs/", "/docs", "/openapi.json")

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
    access: str
    body: str | None = None
    storefront_cost: int | None = None
    signed: bool = False


class Policies:
    """Finds a request's policy before its body is read, and so before FastAPI has routed it."""

    def __init__(self, routes: Sequence[BaseRoute]) -> None:
        self._by_method = defaultdict[str, list[tuple[re.Pattern[str], Policy]]](list)
        for route in iter_route_contexts(routes):
            path = route.path or ""
            if isinstance(route.original_route, APIRoute) and not path.startswith(_PAGE_FILES):
                if "x-access" not in (own := route.openapi_extra or {}):
                    raise TypeError(f"The route {route.name} does not declare who may call it.")
                body, cost = own.get("x-body"), own.get("x-storefront-cost")
                policy = Policy(own["x-access"], body, cost, signed="x-signed" in own)
                for method in route.methods or ():
                    self._by_method[method].append((compile_path(path)[0], policy))

    def of(self, method: str, path: str) -> Policy:
        for pattern, policy in self._by_method.get(method, ()):
            if pattern.match(path):
                return policy
        # Which other paths exist is told only to those who may read.
        return Policy("anyone" if path.startswith(_PAGE_FILES) else "read")
