"""What a route declares of itself: who may call it, and how large its body may be.

A route joins these with `|` in its `openapi_extra`, so `/openapi.json` shows them too.
"""

from typing import Any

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
