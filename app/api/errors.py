"""Maps every package's exceptions to HTTP statuses, each with a sentence as its `detail`."""

from collections.abc import Mapping
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from likewise.app.common.errors import NotYet
from likewise.app.common.statuses import STATUSES, status_of
from likewise.app.common.text import clean, sentence
from likewise.app.common.validation import describe_fault
from likewise.features.errors import UndecodableImage

_MOST_PROBLEMS = 5
_RETRY = {"Retry-After": "5"}
_CAUSES = {UndecodableImage: "picture", NotYet: "wait"}


class Problem(BaseModel):
    detail: str = Field(examples=["There is no image with id 7."])
    cause: Literal["picture", "wait"] | None = Field(None, description="A bad picture, or worth a retry.")


PROBLEMS: dict[int | str, dict[str, Any]] = {
    400: {"model": Problem, "description": "The body cannot be parsed"},
    401: {"model": Problem, "description": "The token is missing or wrong"},
    403: {"model": Problem, "description": "The token, the host name or the origin does not allow this"},
    404: {"model": Problem, "description": "Something that the request names does not exist"},
    408: {"model": Problem, "description": "The body stopped arriving"},
    409: {"model": Problem, "description": "The request does not fit the library's present state"},
    413: {"model": Problem, "description": "The request or a file is too large"},
    422: {"model": Problem, "description": "The request is not valid"},
    429: {"model": Problem, "description": "Too much is under way; try again after `Retry-After`"},
    503: {"model": Problem, "description": "The library cannot be read or written"},
    507: {"model": Problem, "description": "The disk is full"},
}


def problem(
    status: int, detail: object, headers: Mapping[str, str] | None = None, cause: str | None = None
) -> JSONResponse:
    body = {"detail": clean(str(detail))} | ({"cause": cause} if cause else {})
    return JSONResponse(body, status, _RETRY if status == 503 else headers)


def handle_errors(app: FastAPI) -> None:
    for kind in STATUSES:
        app.add_exception_handler(kind, refused)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(400, _unreadable)


async def refused(_request: Request, error: Exception) -> JSONResponse:
    cause = next((cause for kind, cause in _CAUSES.items() if isinstance(error, kind)), None)
    return problem(status_of(error), sentence(error), cause=cause)


async def _unreadable(_request: Request, error: Exception) -> JSONResponse:
    """Answers an unreadable body. FastAPI blames the client even if the disk cannot hold an arriving file."""
    if isinstance(cause := error.__cause__, OSError):
        return problem(507, f"The upload cannot be held in the temporary folder: {cause.strerror}.")
    detail = getattr(error, "detail", str(error))
    return problem(413 if detail.startswith("Too many") else 400, sentence(detail))


async def _invalid(_request: Request, error: Exception) -> JSONResponse:
    """Answers an invalid request. FastAPI would repeat the input, and fail where that is NaN or not text."""
    assert isinstance(error, RequestValidationError)
    return problem(422, " ".join(_describe(fault) for fault in error.errors()[:_MOST_PROBLEMS]))


def _describe(fault: Mapping[str, Any]) -> str:
    match fault["type"], fault["loc"][1:]:
        case "json_invalid", [position]:
            return f"The body is not valid JSON: {fault['ctx']['error']} at character {position}."
        case "model_attributes_type" | "missing", []:
            return "The body must be a JSON object, sent with `Content-Type: application/json`."
    return describe_fault(fault, fault["loc"][1:])
