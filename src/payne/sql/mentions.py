"""Whether a definition mentions a table.

A catalog's "SQL" may be LookML, an M query or a dbt template, so this looks for dotted names
and does not parse. It errs towards a mention.
"""

import re

_STRING_OR_COMMENT = re.compile(
    r"""('[^'\n]*'|"[^"\n]*"|`[^`\n]*`)|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.S
)
_QUOTES = re.compile(r"""["`\[\]]""")
_NAME = r"[\w$]+(?:-[\w$]+)*(?:\.+[\w$]+(?:-[\w$]+)*)*"
_NAMES = re.compile(rf"(\bas\s+)?({_NAME})")
_WRITE = re.compile(
    r"\s*(?:insert\s+(?:overwrite\s+)?(?:into\s+)?(?:table\s+)?|merge\s+(?:into\s+)?|update\s+"
    r"|delete\s+from\s+|truncate\s+(?:table\s+)?"
    r"|create\s+(?:\w+\s+){0,4}?(?:table|view)\s+(?:if\s+not\s+exists\s+)?)"
    rf"({_NAME})"
)


def mentions(text: str, table: str) -> bool:
    """True if `text` names `table`, fully or partly qualified, outside comments and aliases."""
    code = _code(text)
    last = table.lower().rsplit(".", 1)[-1]
    if not re.fullmatch(_NAME, last):
        return last in code
    return any(not alias and _same(name, table) for alias, name in _NAMES.findall(code))


def writes(text: str, table: str) -> bool:
    """True if `text` is one statement that creates or changes `table`."""
    code = _code(text).rstrip("; \t\r\n")
    match = _WRITE.match(code)
    return match is not None and ";" not in code and _same(match[1], table)


def _code(text: str) -> str:
    without_comments = _STRING_OR_COMMENT.sub(lambda match: match[1] or " ", text)
    return _QUOTES.sub("", without_comments).lower()


def _same(name: str, table: str) -> bool:
    pairs = zip(reversed(name.split(".")), reversed(table.lower().split(".")), strict=False)
    # T-SQL's db..table leaves the schema out.
    return all(ours == theirs or not ours for ours, theirs in pairs)
