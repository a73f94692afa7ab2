"""A shop's visitors, who reach the library through a proxy on loopback."""

from contextlib import contextmanager

import httpx

from likewise.app.api.access import Access
from likewise.app.api.application import create_app
from likewise.app.shop.public_key import PublicKey
from tests.client import Client
from tests.pictures import pictures
from tests.servers import serving_app

TOKEN = "the-owners-long-token"
SHOP = "https://shop.example"
KEY = PublicKey("pk", frozenset({SHOP}), frozenset({"title", "link", "price", "size"}), rate=0)


class Visitor(Client):
    def at(self, address):
        self.http.headers["X-Forwarded-For"] = address
        return self

    def as_owner(self):
        self.http.headers = {"Authorization": f"Bearer {TOKEN}"}
        return self

    def click(self, query, *results, **options):
        """Searches by an image and clicks these results, or else the first. Returns the `search_id`."""
        found = self.post("/search", image_id=query, **options)
        self.post("/events", search_id=found["search_id"], clicked=results or [found["items"][0]["id"]])
        return found["search_id"]


def twelve_products(api, _):
    """Fills a library with images that have an SKU, a public price and a secret cost."""
    files = [("files", (f"shelf/{n}.png", content)) for n, content in enumerate(pictures(12))]
    metadata = [f'{{"price": {n}, "cost": 1}}' for n in range(1, 13)]
    form = {"external_id": [f"sku-{n}" for n in range(1, 13)], "metadata": metadata}
    api.call("POST", "/images", files=files, data=form)


@contextmanager
def serving_a_shop(key=KEY, token=TOKEN):
    """Yields a function that puts a library behind the server, and gives a client with the public key."""
    app = create_app(None, Access(token, public=key))
    with serving_app(app) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as http:

        def visit(library):
            app.state.library = library
            http.headers = {"Authorization": f"Bearer {key.key}"}
            return Visitor(http).at("192.0.2.1")

        yield visit
