"""A shop's visitors, who reach the library through a proxy on loopback."""

from contextlib import contextmanager

import httpx

from likewise.app.api.access import Access, PublicKey
from likewise.app.api.application import create_app
from tests.client import Client
from tests.servers import serving_app

TOKEN = "the-owners-long-token"


class Visitor(Client):
    def at(self, address):
        self.http.headers["X-Forwarded-For"] = address
        return self

    def click(self, query, *results, **options):
        """Searches by an image and clicks these results, or else the first. Returns the `search_id`."""
        found = self.post("/search", image_id=query, **options)
        self.post("/events", search_id=found["search_id"], clicked=results or [found["items"][0]["id"]])
        return found["search_id"]


@contextmanager
def serving_a_shop():
    """Yields a function that puts a library behind the server, and gives a client with the public key."""
    app = create_app(None, Access(TOKEN, public=PublicKey("pk", frozenset(), frozenset(), rate=0)))
    with serving_app(app) as url, httpx.Client(base_url=url, trust_env=False) as http:

        def visit(library):
            app.state.library = library
            http.headers["Authorization"] = "Bearer pk"
            return Visitor(http).at("192.0.2.1")

        yield visit
