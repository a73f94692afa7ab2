"""The answers that several routes give: pictures and streamed files."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, BinaryIO
from urllib.parse import quote

from fastapi import Header, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from likewise.app.common.schemas import Jpeg

IfNoneMatch = Annotated[str | None, Header(include_in_schema=False)]
# Browsers keep it, and ask before use: another library at the same address has the same ids.
REVALIDATE = "private, max-age=0, must-revalidate"
IMMUTABLE = "private, max-age=31536000, immutable"
# What a browser kept under one session must not answer for it after signing out.
OF_THIS_SESSION = {"Vary": "Cookie"}


def gives(*media_types: str, **further: Any) -> dict[str, Any]:
    """Declares that a route answers with a file. `further` describes that answer in OpenAPI's words."""
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content, **further}}}


def named(file_name: str, disposition: str = "attachment") -> dict[str, str]:
    """Gives the header under which a browser saves a file."""
    return {"Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(file_name, safe='')}"}


def cacheable(jpeg: Jpeg, cached: str | None, policy: str = REVALIDATE) -> Response:
    """Answers with the JPEG, or with 304 if `cached` is its ETag."""
    headers = OF_THIS_SESSION | {"ETag": jpeg.etag, "Cache-Control": policy}
    if cached == jpeg.etag:
        return Response(status_code=304, headers=headers)
    return Response(jpeg.content, media_type="image/jpeg", headers=headers)


def streamed(file: BinaryIO, media_type: str, headers: Mapping[str, str] | None = None) -> Response:
    """Answers with a file, and closes it, also if the client leaves before the first piece."""

    def pieces() -> Iterator[bytes]:
        with file:
            while piece := file.read(1 << 20):
                yield piece

    return StreamingResponse(pieces(), 200, headers, media_type, BackgroundTask(file.close))
