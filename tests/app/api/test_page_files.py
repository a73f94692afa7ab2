import mimetypes

import httpx
from fastapi import FastAPI

from likewise.app.api.page import serve_page
from tests.servers import serving_app


def test_the_page_gets_its_types_whatever_the_system_says(monkeypatch):
    mimetypes.guess_type("a.js")  # Reads the system's own table.
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("a.js")[0] == "text/plain"
    serve_page(app := FastAPI())
    with serving_app(app) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        page = http.get("/")
        sheet = next(part for part in page.text.split('"') if part.endswith(".css"))
        replies = page, http.get(sheet), http.get("/static/js/main.js")
    types = [reply.headers["Content-Type"].partition(";")[0] for reply in replies]
    assert types == ["text/html", "text/css", "text/javascript"]
