"""The results of the index of regions."""

from pydantic import BaseModel

from likewise.app.common.schemas import Box


class Region(BaseModel):
    """A part of a picture that shows one thing."""

    box: Box
