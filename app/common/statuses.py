"""The HTTP status of each package's refusals."""

from collections.abc import Mapping

from likewise.app.common.errors import Conflict, Forbidden, InvalidRequest, NotFound, ServiceError, TooLarge
from likewise.features.errors import FeatureError, ModelUnavailable
from likewise.learning.types import LearningError
from likewise.storage.errors import DiskFull, StorageError

STATUSES: Mapping[type[Exception], int] = {
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    InvalidRequest: 422,
    FeatureError: 422,
    ModelUnavailable: 409,
    LearningError: 422,
    StorageError: 503,
    DiskFull: 507,
}
REFUSALS = ServiceError, FeatureError, LearningError, StorageError
"""The errors whose message is a sentence for the user."""


def status_of(error: Exception) -> int:
    return next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
