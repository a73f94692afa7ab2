"""Calls the REST API, and turns its answers into typed results and its refusals into errors."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from email.message import Message
from email.utils import collapse_rfc2231_value
from pathlib import PureWindowsPath
from typing import IO, Any, TypeVar

import httpx
import numpy as np
from pydantic import BaseModel, ValidationError

from likewise.app.common.schemas import Page
from likewise.app.common.text import clean, sentence
from likewise.app.sdk.errors import Conflict, InvalidRequest, Unavailable, error_for

Opening = AbstractContextManager[IO[bytes]]
Json = dict[str, Any]
Result = TypeVar("Result", bound=BaseModel)


class Nothing(BaseModel):
    """The result of a route that answers with no body."""


class Connection:
    """A request has a path below /api/v1, and a JSON `body`, a `query` string or a `form` with `files`."""

    def __init__(self, http: httpx.Client) -> None:
        self.http = http

    def call(self, method: str, path: str, result: type[Result], **request: Any) -> Result:
        with self._reply(method, path, **request) as reply:
            try:
                return result.model_validate_json(reply.read() or "{}")
            except ValidationError:
                raise _not_likewise(reply) from None

    def do(self, method: str, path: str, **request: Any) -> None:
        self.call(method, path, Nothing, **request)

    def send(self, method: str, path: str, result: type[Result], file: Opening, **form: Any) -> Result:
        """Opens a file, and sends it in a form."""
        with file as opened:
            return self.call(method, path, result, form=form, files={"file": opened})

    def pages(self, path: str, page: type[Page[Result]], **query: Any) -> Iterator[Result]:
        """Yields the items of all pages of a list."""
        query["limit"] = 1000
        while True:
            answer = self.call("GET", path, page, query=query)
            yield from answer.items
            if not answer.next_cursor:
                return
            query["cursor"] = answer.next_cursor

    def content(self, path: str) -> bytes:
        with self._reply("GET", path) as reply:
            return reply.read()

    def download(self, target: IO[bytes], method: str, path: str, **request: Any) -> None:
        with self._reply(method, path, **request) as reply:
            target.writelines(reply.iter_bytes())

    @contextmanager
    def attachment(self, method: str, path: str, **request: Any) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Gives the name that the server suggests for a file, without any folder, and its content."""
        with self._reply(method, path, **request) as reply:
            header = Message()
            header["Content-Disposition"] = reply.headers.get("Content-Disposition", "")
            # The exact name follows the plain one.
            *_, (_, name) = header.get_params([("", "")], "Content-Disposition")
            yield PureWindowsPath(collapse_rfc2231_value(name)).name or "likewise", reply.iter_bytes()

    @contextmanager
    def _reply(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        query: Json | None = None,
        form: Json | None = None,
        files: Any = None,
        is_long: bool = False,
    ) -> Iterator[httpx.Response]:
        if self.http.is_closed:
            raise Conflict("The library is closed.")
        options: Json = {"params": _fields(query), "data": _fields(form), "files": files}
        if is_long:  # The server is silent while it reads a film.
            options["timeout"] = httpx.Timeout(**self.http.timeout.as_dict() | {"read": None})
        if body is not None:
            options |= {"content": as_json(body), "headers": {"Content-Type": "application/json"}}
        try:
            with self.http.stream(method, path, **options) as reply:
                if not reply.is_success:
                    _raise_refusal(reply)
                yield reply
        except httpx.RequestError as error:
            server = self.http.base_url.netloc.decode()
            raise Unavailable(sentence(f"the server at {server} does not answer: {error}")) from error


def given(**values: Any) -> Json:
    """Leaves out the arguments that are None."""
    return {name: value for name, value in values.items() if value is not None}


def as_json(value: object) -> str:
    """Writes JSON. NaN passes, so that the server can name its place."""
    try:
        return json.dumps(value, default=_plain)
    except (TypeError, ValueError) as error:
        raise InvalidRequest(sentence(error)) from None


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a request cannot hold a value of type {type(value).__name__}")


def _fields(values: Mapping[str, Any] | None) -> Json:
    """Writes the fields of a form or of a query string. A list repeats its field."""

    def text(value: object) -> str:
        return clean(value) if isinstance(value, str) else as_json(value)

    named = given(**values or {}).items()
    return {name: list(map(text, value)) if isinstance(value, list) else text(value) for name, value in named}


def _raise_refusal(reply: httpx.Response) -> None:
    refusal = None
    with suppress(ValueError):
        refusal = json.loads(reply.read())
    if not isinstance(refusal, dict) or "detail" not in refusal:
        raise _not_likewise(reply)
    if not refusal.get("items"):  # An upload of which every file is refused has its results too.
        raise error_for(reply.status_code, str(refusal["detail"]))


def _not_likewise(reply: httpx.Response) -> Unavailable:
    server = reply.url.netloc.decode()
    return Unavailable(f"{server} answers {reply.status_code}, but not as this release of likewise does.")
