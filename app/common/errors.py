"""What a service can refuse. Each message is a sentence for the user."""


class ServiceError(Exception):
    pass


class NotFound(ServiceError):
    pass


class InvalidRequest(ServiceError):
    pass


class Conflict(ServiceError):
    """The request is sound, but does not fit the library's present state."""


class NotYet(Conflict):
    """The request will succeed once the background work has got further."""


class TooLarge(ServiceError):
    pass


class Forbidden(ServiceError):
    """The client is known, and may not do this."""
