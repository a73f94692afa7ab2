import re
from pathlib import Path

import typer.main

from docs.generate import leaves, pages
from likewise.app.cli.main import cli

ROOT = Path(__file__).resolve().parents[1]


def test_the_reference_is_what_the_code_generates():
    outdated = [page.name for page, text in pages().items() if page.read_text(encoding="utf-8") != text]
    assert not outdated, "Run `python -m docs.generate`."


def test_every_flag_has_a_variable_and_a_help_text():
    flags = [(name, p) for name, command in leaves(typer.main.get_command(cli)) for p in command.params]
    assert [
        (name, p.name) for name, p in flags if p.opts[0].startswith("--") and not (p.envvar and p.help)
    ] == []


def anchors(page):
    """Lists the anchors that GitHub makes of a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def found_in_pages(pattern):
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    found = [(page, hit) for page in pages for hit in re.findall(pattern, page.read_text(encoding="utf-8"))]
    assert found
    return found


def test_links_between_pages_lead_somewhere():
    for page, (path, anchor) in found_in_pages(r"\]\((?!http)([^)#]*)#?([^)]*)\)"):
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name} links to {path}"
        assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"


def test_source_files_that_the_docs_name_exist():
    named = found_in_pages(r"`((?:app|features|learning|storage|static|tests|benchmarks|deploy)/[\w./]*)`")
    assert [(page.name, path) for page, path in named if not (ROOT / path).exists()] == []
