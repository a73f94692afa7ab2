"""The base of the models that check what users send."""

from itertools import islice
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

_MOST_UNKNOWN = 3


class StrictModel(BaseModel):
    """Refuses unknown fields, so that a typing error is not silently ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_fields(cls, given: Any) -> Any:
        """Drops most unknown fields: each would become an error, and a body can hold half a million."""
        if not isinstance(given, dict) or len(given) <= _MOST_UNKNOWN:
            return given
        known = cls.model_fields
        if len(given) <= len(known) + _MOST_UNKNOWN:
            return given
        unknown = islice((name for name in given if name not in known), _MOST_UNKNOWN)
        return {name: given[name] for name in (*known, *unknown) if name in given}
