"""Words the faults that pydantic finds as sentences for users."""

from collections.abc import Mapping, Sequence
from typing import Any

from likewise.app.common.text import counted, sentence

# By pydantic's type of error, or by its first word. The gaps are filled from the error's context.
_RULES = {
    "missing": "is required",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "finite_number": "must be a finite number",
    "literal_error": "must be {expected}",
    "string_unicode": "must be text in valid Unicode",
    "json_invalid": "must be valid JSON",
    "base64_decode": "must be in Base64",
    "int": "must be a whole number",
    "float": "must be a number",
    "bool": "must be true or false",
    "string": "must be text",
    "bytes": "must be text",
    "date": "must be a date that exists, written as 2024-12-31",
    "list": "must be a list",
    "dict": "must be a JSON object",
    "model": "must be a JSON object",
}


def describe_fault(fault: Mapping[str, Any], location: Sequence[object]) -> str:
    """Says in a sentence what is wrong with the field at `location`, without repeating its value."""
    place = ".".join(str(part)[:100] for part in location)
    subject = f"`{place}`" if place else "the request"
    if fault["type"] == "extra_forbidden":
        return f"There is no field {subject}."
    if fault["type"] != "value_error":
        return sentence(f"{subject} {_rule(fault['type'], fault.get('ctx', {}))}")
    # This is how FastAPI refuses text in the place of a file. Other such errors are our own phrases.
    if (cause := fault["msg"].removeprefix("Value error, ")).startswith("Expected UploadFile"):
        return f"{subject} must be a file."
    return sentence(f"in {subject}, {cause}" if place else cause)


def _rule(kind: str, context: Mapping[str, Any]) -> str:
    unit = "character" if kind.startswith("string") else "value"
    if kind.endswith("too_short"):
        least = context["min_length"]
        return "must not be empty" if least == 1 else f"must have at least {counted(least, unit)}"
    if kind.endswith("too_long"):
        return f"may have at most {counted(context['max_length'], unit)}"
    if kind == "string_pattern_mismatch":
        if context["pattern"] == "=":
            return "must be written as `key=value`. It tests only for equality; `where` compares"
        return "has a character that is not allowed there, or has the wrong form"
    rule = _RULES.get(kind) or _RULES.get(kind.partition("_")[0], "is not valid")
    return rule.format_map({name: _shown(value) for name, value in context.items()})


def _shown(value: object) -> str:
    return f"{value:,}".removesuffix(".0") if isinstance(value, int | float) else str(value)
