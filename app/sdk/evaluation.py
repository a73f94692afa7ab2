"""`likewise.evaluate`: the evaluation, with the errors that `Library` raises."""

from likewise.app.evaluation import service
from likewise.app.sdk.local import public_errors

evaluate = public_errors()(service.evaluate)
