"""Lets a storefront's requests in from other websites, and no others."""

import logging
import math
import re
import time
from collections import OrderedDict

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from likewise.app.api.dependencies import address_of, bearer_token
from likewise.app.api.errors import problem, refused
from likewise.app.api.policy import API, POLICY, Policies
from likewise.app.common.statuses import STATUSES
from likewise.app.shop.public_key import PublicKey
from likewise.app.shop.tickets import network_of

_log = logging.getLogger(__name__)

_SCRIPT = "/static/storefront.js"
_THUMBNAIL_COST = 0.05
_MOST_VISITORS = 50_000
_EMBEDDABLE = {"Cross-Origin-Resource-Policy": "cross-origin", "Access-Control-Allow-Origin": "*"}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "7200",
}


class PublicKeyAccess:
    """Holds a shop's visitors to the routes that are open to them, and to their rate."""

    def __init__(self, public: PublicKey, policies: Policies) -> None:
        self._public, self._policies = public, policies
        self._allowances = _Allowances(public.rate)
        self._has_warned = False

    async def verdict(self, request: Request) -> tuple[Response | None, dict[str, str]] | None:
        """Gives the answer, unless a route is to, and its further headers. None if it is no storefront's."""
        path, method, origin = request.scope["path"], request.method, request.headers.get("origin")
        is_allowed = origin in self._public.origins
        shared = {"Access-Control-Expose-Headers": "Retry-After", "Vary": "Origin"}
        shared |= {"Access-Control-Allow-Origin": origin} if origin and is_allowed else {}
        if method == "GET" and path == _SCRIPT:
            return None, _EMBEDDABLE
        policy = request.scope[POLICY]
        if policy.signed and (image := self._signed_image(request)):
            return self._beyond_rate(request, _THUMBNAIL_COST) or await _hidden(request, image), _EMBEDDABLE
        if method == "OPTIONS" and is_allowed and self._policies.of("POST", path).storefront_cost:
            return Response(status_code=204), shared | _PREFLIGHT
        if bearer_token(request) != self._public.key:
            return None
        if origin is not None and not is_allowed:
            return problem(403, "The public key is not for this website. See --allow-origin."), shared
        if not policy.storefront_cost:
            return problem(403, f"The public key can search and report clicks below {API}, no more."), shared
        return self._beyond_rate(request, policy.storefront_cost), shared

    def _signed_image(self, request: Request) -> int | None:
        """Reads the id in a thumbnail's address, if its signature is right."""
        given, signature = request.scope["path"].split("/")[-2], request.query_params.get("s")
        if not (signature and re.fullmatch("[0-9]{1,18}", given)):
            return None
        signer = request.app.state.library.storefront.signer
        return int(given) if signer.allows_thumbnail(self._public.key, int(given), signature) else None

    def _beyond_rate(self, request: Request, cost: float) -> Response | None:
        if not self._has_warned and (fault := _fault_of_proxy(request)):
            self._has_warned = True
            _log.warning("A shop's visitors seem to share one address, and so one limit. %s", fault)
        if not (seconds := self._allowances.take(address_of(request), cost)):
            return None
        advice = "There were too many requests from this address. Try again in a moment."
        return problem(429, advice, {"Retry-After": str(math.ceil(seconds))})


async def _hidden(request: Request, image_id: int) -> Response | None:
    """Refuses the signed address of an image that the shop has stopped showing."""
    try:
        await run_in_threadpool(request.app.state.library.storefront.require_on_show, image_id)
    except tuple(STATUSES) as error:
        return await refused(request, error)
    return None


def _fault_of_proxy(request: Request) -> str | None:
    """Says what to change if a request came through a proxy, and its address is still the proxy's."""
    address = address_of(request)
    forwarded = ",".join(request.headers.getlist("x-forwarded-for"))
    if forwarded and address not in forwarded:
        return f"If {address} is your proxy, name it in FORWARDED_ALLOW_IPS."
    if not forwarded and "x-forwarded-proto" in request.headers:
        return "Let the proxy set X-Forwarded-For."
    return None


class _Allowances:
    """A token bucket for each visitor, which holds a minute's requests. It runs on the event loop alone."""

    def __init__(self, a_minute: int) -> None:
        self._most = a_minute
        self._left = OrderedDict[str, tuple[float, float]]()

    def take(self, address: str, cost: float) -> float:
        """Returns 0, or the seconds until the visitor can afford it."""
        if not self._most:
            return 0
        address = network_of(address)
        moment, cost = time.monotonic(), min(cost, self._most)
        left, since = self._left.pop(address, (self._most, moment))
        left = min(left + (moment - since) * self._most / 60, self._most)
        self._left[address] = left - cost if left >= cost else left, moment
        if len(self._left) > _MOST_VISITORS:
            self._left.popitem(last=False)
        return max(cost - left, 0) * 60 / self._most
