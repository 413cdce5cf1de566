"""A notice as plain text."""

import re

from payne.rules.notices import Notice
from payne.text import moment, one_line, printable

# Chat services find mentions, links and markup in plain text too, and each escapes differently.
# Look-alike characters mean nothing to any of them.
_LOOK_ALIKES = str.maketrans(
    {"`": "'"} | {mark: chr(ord(mark) + 0xFEE0) for mark in "<>[]*~|#&\\{}"}
)
# An @ stays only inside an e-mail address, which a command may need.
_LINK_OR_MENTION = re.compile(
    r"(?<=\w):(?=//)|(?<=\bwww)\.|(?<![a-z0-9])@|@(?![a-z0-9-]+\.[a-z])|@(?=all|channel|everyone|here|room)",
    re.I,
)
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


def title(notice: Notice) -> str:
    """Only Payne's own words and the gate's name, since this becomes a mail header."""
    return f"{notice.headline}: {notice.gate}"


def body(notice: Notice, url: str) -> str:
    fields = [
        *(("Changed", change) for change in notice.changes[:10]),
        ("Condition", ", ".join(notice.conditions)),
        ("Consumer", notice.asset),
        ("Owner", notice.owner),
        ("Next", notice.next_action),
    ]
    lines = [f"{name}: {_inert(value)}" for name, value in fields if value]
    closing = [f"Gate: {url}", f"Now: payne gate show {notice.gate}"]
    return "\n".join(
        [
            _inert(notice.what),
            "",
            *lines,
            *closing,
            f"Notice {notice.id}, observed at {moment(notice.at)}",
        ]
    )


def _inert(text: str) -> str:
    text = printable(one_line(text, 600)).translate(_LOOK_ALIKES)
    return _EMPHASIS.sub(
        "\uff3f", _LINK_OR_MENTION.sub(lambda match: chr(ord(match[0]) + 0xFEE0), text)
    )
