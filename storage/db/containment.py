"""Tests whether a text contains another, in any case, with the same answer from both databases.

LIKE would not do: SQLite's ignores case only in ASCII, and PostgreSQL's ILIKE goes by the locale.
"""

from collections import defaultdict
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_CASED_BELOW = 0x1F000


def contains(column: sa.ColumnElement[str], part: str) -> sa.ColumnElement[bool]:
    spellings = [cased_characters().get(character.casefold(), character) for character in part]
    glob = "".join(f"[{some}]" if len(some) > 1 or some in "*?[" else some for some in spellings)
    regex = "".join(f"[{some}]" if len(some) > 1 else f"\\U{ord(some):08x}" for some in spellings)
    return _Matches(column, f"*{glob}*", regex)


@cache
def cased_characters() -> dict[str, str]:
    """Gives, by their case folding, the characters that differ only in case, such as σ, ς and Σ."""
    found = defaultdict[str, str](str)
    for character in map(chr, range(_CASED_BELOW)):
        if (folded := character.casefold()) != character:
            found[folded] += character
    return {folded: others + (folded if len(folded) == 1 else "") for folded, others in found.items()}


class _Matches(FunctionElement[bool]):
    """Takes a text, a pattern for SQLite, and the same for PostgreSQL."""

    type = sa.Boolean()
    inherit_cache = True


@compiles(_Matches)
def _in_sql(element: _Matches, compiler: SQLCompiler, **options: Any) -> str:
    text, glob, regex = element.clauses
    sign, pattern = ("~", regex) if compiler.dialect.name == "postgresql" else ("GLOB", glob)
    return f"({compiler.process(text, **options)} {sign} {compiler.process(pattern, **options)})"
