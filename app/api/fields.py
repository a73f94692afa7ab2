"""The parameters that routes share."""

from typing import Annotated

from fastapi import Depends, Path, Request

from likewise.app.library import Library
from likewise.app.schemas import LARGEST_ID


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


IdInPath = Annotated[int, Path(ge=0, le=LARGEST_ID)]
TheLibrary = Annotated[Library, Depends(_library)]
