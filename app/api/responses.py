"""The answers that several routes give: pictures and streamed files."""

from collections.abc import Iterator
from typing import Annotated, Any, BinaryIO

from fastapi import Header, Response

from likewise.app.common.schemas import Jpeg

IfNoneMatch = Annotated[str | None, Header(include_in_schema=False)]
PICTURE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/*": {}}}}
# Browsers keep it, and ask before use: another library at the same address has the same ids.
REVALIDATE = "private, max-age=0, must-revalidate"
IMMUTABLE = "private, max-age=31536000, immutable"
# What a browser kept under one session must not answer for it after signing out.
OF_THIS_SESSION = {"Vary": "Cookie"}


def cacheable(jpeg: Jpeg, cached: str | None, policy: str = REVALIDATE) -> Response:
    """Answers with the JPEG, or with 304 if `cached` is its ETag."""
    headers = OF_THIS_SESSION | {"ETag": jpeg.etag, "Cache-Control": policy}
    if cached == jpeg.etag:
        return Response(status_code=304, headers=headers)
    return Response(jpeg.content, media_type="image/jpeg", headers=headers)


def pieces_of(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while piece := file.read(1 << 20):
            yield piece
