"""Parsing a rendered model, in which each macro that Payne lacks is a made-up name."""

import re
from contextlib import suppress
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType as T

from payne.sql.isolated.jinja import MACRO
from payne.sql.model import UnsupportedError
from payne.sql.naming import Naming
from payne.sql.parsing import InvalidError, Parsed, parse
from payne.sql.splicing import Edit, splice

_OWN_LINE = re.compile(rf"^[ \t]*({MACRO}\w+)[ \t]*$", re.M)
_ENDS_AN_OPERAND = (T.VAR, T.IDENTIFIER, T.NUMBER, T.STRING, T.R_PAREN, T.NULL, T.TRUE, T.FALSE)

Places = set[tuple[int, int]]


def parse_around_macros(text: str, naming: Naming) -> Parsed:
    """A macro may stand for a whole clause. Its name then stays, as a comment."""
    trailing = _after_an_operand(text, naming)
    own_line = {match.span(1) for match in _OWN_LINE.finditer(text)}
    for clauses in (set(), trailing, own_line, trailing | own_line):
        with suppress(InvalidError):
            parsed = parse(_commented(text, clauses), naming)
            # Right after a table, a clause would pass for its alias.
            aliases = {each.name for each in parsed.query.find_all(exp.TableAlias)}
            clauses |= {(start, end) for start, end in trailing if text[start:end] in aliases}
            return parse(_commented(text, clauses), naming) if clauses else parsed
    raise UnsupportedError(
        "The model is not SQL until dbt has run its macros. Patch the compiled SQL, or add "
        "a compatibility model that exposes the old names."
    )


def _after_an_operand(text: str, naming: Naming) -> Places:
    try:
        tokens = naming.dialect.tokenize(text)
    except SqlglotError:
        return set()
    return {
        (token.start, token.end + 1)
        for before, token in pairwise(tokens)
        if token.token_type is T.VAR
        and token.text.startswith(MACRO)
        and before.token_type in _ENDS_AN_OPERAND
    }


def _commented(text: str, places: Places) -> str:
    return splice(text, [Edit(start, end, f"/* {text[start:end]} */") for start, end in places])
