"""Signs what a storefront showed, and to whom, so that a search need store nothing to be believed later."""

import base64
import hashlib
import hmac
import ipaddress
import json
import re
import time
from dataclasses import dataclass
from typing import NamedTuple

from pydantic_core import to_json

from likewise.app.common.errors import NotFound

LIFETIME_SECONDS = 24 * 3600  # that of a stored query
_SIGNATURE_LENGTH = 32
_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")


class Ticket(NamedTuple):
    """One search. As text, it is its `search_id`."""

    key: str
    expires: int
    lens_id: int
    query: int | str  # an image's id, or a stored query's
    shown: list[int]
    experiment_id: int | None
    sides: list[int]  # for each result of an experiment, the version that picked it


@dataclass(frozen=True)
class Signer:
    secret: str

    def write(self, ticket: Ticket) -> str:
        content = to_json(self._veiled(ticket, 1))
        body = base64.urlsafe_b64encode(content).decode().rstrip("=")
        return self._signature("search", body) + body

    def read(self, search_id: str) -> Ticket:
        signature, body = search_id[:_SIGNATURE_LENGTH], search_id[_SIGNATURE_LENGTH:]
        if _is_same(self._signature("search", body), signature):
            ticket = self._veiled(Ticket(*json.loads(base64.urlsafe_b64decode(f"{body}=="))), -1)
            if ticket.expires >= time.time():
                return ticket
        raise NotFound("The `search_id` is not that of a storefront's search in the last 24 hours.")

    def for_thumbnail(self, public_key: str, image_id: int) -> str:
        """Signs a thumbnail's address for as long as the key stays the same."""
        return self._signature("thumbnail", f"{public_key} {image_id}")

    def allows_thumbnail(self, public_key: str, image_id: int, signature: str) -> bool:
        return _is_same(self.for_thumbnail(public_key, image_id), signature)

    def visitor(self, address: str) -> int:
        """Gives the number, of 16 bits, that stands for the visitor at this address.

        A whole hash would give the address away to whoever has the secret and tries them all. This number
        fits 65,536 IPv4 addresses alike, and two visitors who share it merely count as one.
        """
        return int(self._signature("visitor", network_of(address))[:4], 16)

    def _veiled(self, ticket: Ticket, direction: int) -> Ticket:
        """Hides the sides or shows them again: a visitor who knew them could decide an experiment."""
        if not ticket.sides:
            return ticket
        pad = hashlib.shake_128(self._signature("sides", ticket.key).encode()).digest(len(ticket.sides))
        sides = [(side + 1 + direction * byte) % 3 - 1 for side, byte in zip(ticket.sides, pad, strict=True)]
        return ticket._replace(sides=sides)

    def _signature(self, purpose: str, text: str) -> str:
        message = f"{purpose} {text}".encode(errors="replace")
        return hmac.digest(self.secret.encode(), message, "sha256").hex()[:_SIGNATURE_LENGTH]


def network_of(address: str) -> str:
    """Names what one customer of a provider has: an IPv4 address or an IPv6 /64. All else is one name."""
    if found := _WITH_PORT.fullmatch(address):
        address = found[1] or found[2] or ""
    try:
        ip = ipaddress.ip_address(address)
    except ValueError:
        return ""
    if isinstance(ip, ipaddress.IPv4Address):
        return str(ip)
    return str(ip.ipv4_mapped or ip.sixtofour or ipaddress.IPv6Network((int(ip), 64), strict=False))


def _is_same(signature: str, given: str) -> bool:
    return hmac.compare_digest(signature.encode(), given.encode(errors="replace"))
