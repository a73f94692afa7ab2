"""Writes the reference of routes, commands and Python names from the code: `python -m docs.generate`."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import typer.main

import likewise
from likewise.app.api.application import create_app
from likewise.app.api.policy import API
from likewise.app.cli.main import cli
from likewise.app.sdk.methods import Methods

Schema = dict[str, Any]

REFERENCE = Path(__file__).parent / "reference"
_NOTICE = "<!-- `python -m docs.generate` writes this page from the code. -->"
_ACCESS = {"anyone": "It needs no token.", "read": "A read-only token may call it.", "write": ""}
_KINDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}


def pages() -> dict[Path, str]:
    parts = {"api.md": _routes(), "commands.md": _commands(), "python.md": _python()}
    return {
        REFERENCE / name: "\n\n".join([_NOTICE, *filter(None, text)]) + "\n" for name, text in parts.items()
    }


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in row) for row in rows]
    head = [" | ".join(headings), " | ".join("---" for _ in headings)]
    return "\n".join(f"| {line} |" for line in [*head, *lines]) if lines else ""


def _routes() -> Iterator[str]:
    schema = create_app(None).openapi()  # type: ignore[arg-type]
    types, named = schema["components"]["schemas"], set[str]()

    def type_of(field: Schema) -> str:
        if "$ref" in field:
            name = field["$ref"].rpartition("/")[2]
            if re.match("(Page|Items)_", name):
                shape = "a page" if name.startswith("Page") else "`items`"
                return f"{shape}: {type_of(types[name]['properties']['items'])}"
            named.add(name)
            return f"[{name}](#{name.lower()})"
        if "anyOf" in field:
            return " or ".join(type_of(one) for one in field["anyOf"] if one.get("type") != "null")
        if "enum" in field:
            return " or ".join(f"`{value}`" for value in field["enum"])
        if "items" in field:
            return f"list of {type_of(field['items'])}"
        kind: str = "file" if "contentMediaType" in field else field.get("type", "any")
        return _KINDS.get(kind, kind)

    def fields(properties: dict[str, Schema], required: Sequence[str] = ()) -> str:
        def meaning(name: str, field: Schema) -> str:
            default = field.get("default")
            remark = "" if default in (None, [], {}) else f"Default: `{str(default).lower()}`."
            return f"{field.get('description', '')} {'Required.' if name in required else remark}"

        rows = [(f"`{name}`", type_of(field), meaning(name, field)) for name, field in properties.items()]
        return _table(("field", "type", "meaning"), rows)

    yield "# Routes"
    yield (
        f"All routes but the two health checks lie below `{API}`. A page has `items`, their `total` and a "
        "`next_cursor`. A running server shows the same at `/docs`, with examples and limits."
    )
    routes = [(verb, path, route) for path, verbs in schema["paths"].items() for verb, route in verbs.items()]
    for tag in dict.fromkeys(route["tags"][0] for _, _, route in routes):
        yield f"## {tag.capitalize()}"
        for verb, path, route in (one for one in routes if one[2]["tags"][0] == tag):
            yield f"### `{verb.upper()} {path.removeprefix(API)}`"
            public = "The public key may call it." if "x-storefront-cost" in route else ""
            yield " ".join(filter(None, [route.get("description"), _ACCESS[route["x-access"]], public]))
            if query := [one for one in route.get("parameters", ()) if one["in"] == "query"]:
                yield "The query string:"
                yield fields(
                    {p["name"]: p["schema"] for p in query}, [p["name"] for p in query if p["required"]]
                )
            for media_type, content in route.get("requestBody", {}).get("content", {}).items():
                body = types[content["schema"]["$ref"].rpartition("/")[2]]
                form = "JSON" if "json" in media_type else "a multipart form"
                yield f"The body, as {form}. {body.get('description', '')}".strip()
                yield fields(body["properties"], body.get("required", ()))
            status, answer = next(iter(route["responses"].items()))
            results = [
                type_of(content["schema"]) if content.get("schema") else f"`{media_type}`"
                for media_type, content in answer.get("content", {}).items()
            ]
            yield f"It answers {status}" + (f" with {' or '.join(results)}." if results else ".")
    yield "## Types"
    done: dict[str, str] = {}
    while named - done.keys():
        name = min(named - done.keys())
        done[name] = fields(types[name].get("properties", {}))
    for name in sorted(done):
        yield from (f"### {name}", types[name].get("description", ""), done[name])


def leaves(group: Any, prefix: str = "likewise") -> Iterator[tuple[str, Any]]:
    """Yields each command that has no commands of its own, with its whole name."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def _commands() -> Iterator[str]:
    def row(parameter: Any) -> tuple[str, str, str]:
        shown = getattr(parameter, "show_default", None)
        default = shown if isinstance(shown, str) else parameter.default
        remarks = [parameter.help or "", "" if default in (None, False) else f"Default: {default}."]
        if choices := [one for one in get_args(parameter.type_descriptor.annotation) if isinstance(one, str)]:
            remarks.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
        if not parameter.opts[0].startswith("-"):
            return f"`{parameter.name.upper()}`", "", " ".join(remarks)
        value = "" if parameter.is_flag else f" {parameter.metavar or 'VALUE'}"
        flags = ", ".join(f"`{flag}{value}`" for flag in (*parameter.opts, *parameter.secondary_opts))
        return flags, f"`{parameter.envvar}`", " ".join(remarks)

    yield "# Commands"
    yield "In a checkout, `python3 run.py` stands for `likewise`. A flag wins over its variable."
    for name, command in leaves(typer.main.get_command(cli)):
        arguments = [one for one in command.params if not one.opts[0].startswith("-")]
        usage = [one.name.upper() if one.required else f"[{one.name.upper()}]" for one in arguments]
        yield from (f"## `{name}`", f"`{' '.join([name, *usage])}`" if usage else "", command.help)
        yield _table(("argument or flag", "variable", "meaning"), map(row, command.params))


def _signature(function: Any) -> str:
    """Gives a function's parameters and result, without the types of the parameters."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    text = re.sub(
        "<function .*? at 0x.*?>", "...", str(signature.replace(parameters=parameters))
    ).removesuffix(" -> None")
    return re.sub(
        r"\b(?:[a-z_]+\.)+(?=[A-Za-z])", "", re.sub(r"numpy\.ndarray\[.*?(\w+)\]\]", r"array of \1", text)
    )


def _python() -> Iterator[str]:
    yield "# Python"
    yield (
        "These names and `__version__` are the whole Python surface. The subpackages of `likewise` are "
        "internal. Results have the fields of the [REST API's types](api.md#types) as attributes."
    )
    public = {name: getattr(likewise, name) for name in likewise.__all__ if name != "__version__"}
    for name in ("Library", "Client"):
        yield from (f"## {name}", f"`{name}{_signature(public.pop(name).__init__)}`")
        yield inspect.getdoc(getattr(likewise, name)) or ""
    yield from ("## Methods of both", inspect.getdoc(Methods) or "")
    methods = {name: method for name, method in vars(Methods).items() if not name.startswith("_")}
    rows = [(f"`{name}{_signature(method)}`", method.__doc__) for name, method in methods.items()]
    yield _table(("method", "what it does"), rows)
    callable_ones = {n: one for n, one in public.items() if hasattr(one, "fit") or inspect.isfunction(one)}
    yield "## Estimators and evaluation"
    for name, one in callable_ones.items():
        yield from (f"### {name}", f"`{name}{_signature(one)}`", inspect.getdoc(one) or "")
    yield "## Results and errors"
    rows = [(f"`{name}`", one.__doc__ or "") for name, one in public.items() if name not in callable_ones]
    yield _table(("name", "meaning"), rows)


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
