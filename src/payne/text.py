"""Small helpers for the sentences that Payne writes."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
# Markup, HTML, mentions and links. An underscore inside a word is none of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~#&!@$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def markdown_text(text: str) -> str:
    return _MARKUP.sub(lambda match: f"\\{match[0]}", printable(text))


def one_line(text: str, limit: int = 200) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], limit: int = 5) -> str:
    names = list(items)
    if len(names) > limit:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def moment(at: datetime) -> str:
    return at.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def closest(word: str, choices: Iterable[str], limit: int = 3, cutoff: int = 65) -> list[str]:
    """The choices that `word` is probably a misspelling of, best first."""
    from rapidfuzz import fuzz, process

    matches = process.extract(
        word,
        sorted(choices),
        scorer=fuzz.ratio,
        processor=str.lower,
        score_cutoff=cutoff,
        limit=limit,
    )
    return [match[0] for match in matches]


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    return "".join(f" Did you mean {match}?" for match in closest(word, choices, limit=1))
