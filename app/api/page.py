"""Serves the page."""

import mimetypes
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from likewise.app.api.policy import ANYONE

_STATIC = Path(str(files("likewise.static")))
# Python reads these from the Windows registry, where other programs change them, and a browser refuses a
# module or a style sheet of another type.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'self'; img-src 'self' blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
# After an upgrade a browser must not mix old modules with new ones.
_HEADERS = {"Cache-Control": "no-cache", "Content-Security-Policy": _POLICY}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def serve_page(app: FastAPI) -> None:
    for suffix, media_type in _TYPES.items():
        mimetypes.add_type(media_type, suffix)

    @app.get("/", openapi_extra=ANYONE, include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html", headers=_HEADERS)

    app.mount("/static", _Assets(directory=_STATIC))
