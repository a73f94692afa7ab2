"""Notices a proxy that hides the visitors' addresses, by which their limits and their weights go."""

from starlette.requests import Request

from likewise.app.api.dependencies import address_of


def fault_of_proxy(request: Request) -> str | None:
    """Says what to change if a request came through a proxy, and its address is still the proxy's."""
    address = address_of(request)
    forwarded = ",".join(request.headers.getlist("x-forwarded-for"))
    if forwarded and address not in forwarded:
        return f"If {address} is your proxy, name it in FORWARDED_ALLOW_IPS."
    if not forwarded and "x-forwarded-proto" in request.headers:
        return "Let the proxy set X-Forwarded-For."
    return None
