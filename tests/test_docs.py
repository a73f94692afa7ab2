import re
from pathlib import Path

import typer.main

from likewise.app.api.application import create_app
from likewise.app.cli.main import cli

ROOT = Path(__file__).resolve().parents[1]


def test_every_route_is_in_the_docs():
    text = (ROOT / "docs" / "reference" / "api.md").read_text()
    paths = create_app(None).openapi()["paths"]
    routes = [f"`{verb.upper()} {path.removeprefix('/api/v1')}`" for path in paths for verb in paths[path]]
    assert [route for route in routes if route not in text] == []


def commands(group, prefix="likewise"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_every_command_and_flag_is_in_the_docs_and_every_flag_has_a_variable():
    text = (ROOT / "docs" / "reference" / "commands.md").read_text()
    for name, command in commands(typer.main.get_command(cli)):
        assert f"`{name}" in text
        for option in (p for p in command.params if p.opts[0].startswith("--")):
            assert f"`{option.opts[0]}" in text
            assert f"`{option.envvar}`" in text


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
