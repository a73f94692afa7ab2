"""What `Library` and `Client` raise. Each message is a sentence that names the cause."""


class Error(Exception):
    """The base of the others."""


class InvalidRequest(Error, ValueError):
    """An argument or a file is not valid, or is too large."""


class NotFound(Error, LookupError):
    """Something that the call names does not exist."""


class Conflict(Error):
    """The call is sound, but does not fit the library's present state."""


class Forbidden(Error):
    """The token is missing or wrong, or does not allow this."""


class Unavailable(Error):
    """The server or a store does not answer, is busy, or is full."""


for _kind in (Error, *Error.__subclasses__()):
    _kind.__module__ = "likewise"  # A traceback then gives the name to catch.


def error_for(status: int, message: str) -> Error:
    kinds: dict[int, type[Error]] = {401: Forbidden, 403: Forbidden, 404: NotFound, 409: Conflict}
    return kinds.get(status, InvalidRequest if status in (400, 413, 422) else Unavailable)(message)
