"""Dates as people write them. One that reads two ways is an error, never a guess."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

_FORMS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def parse_date(text: str) -> date:
    """Raises ValueError."""
    spaced = re.sub(r"[-/., ]+", " ", re.sub(r"[T ]\d\d?:\d\d.*", "", text.strip()))
    readings = set()
    for form in _FORMS:
        with suppress(ValueError):
            readings.add(datetime.strptime(spaced, form).replace(tzinfo=UTC).date())
    if len(readings) == 1:
        return readings.pop()
    fault = f"could be {' or '.join(map(str, sorted(readings)))}" if readings else "is not a date"
    raise ValueError(f"{text} {fault}. Write it as YYYY-MM-DD")
