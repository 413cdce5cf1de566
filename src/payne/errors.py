"""Expected failures. A message says what did not happen, why, and what to do next."""


class PayneError(Exception):
    """Bad input or set-up. Each argument is one line of the message."""

    @property
    def lines(self) -> list[str]:
        return [str(line) for line in self.args if line]

    def __str__(self) -> str:
        return " ".join(line.strip() for line in self.lines)


class NotFoundError(PayneError):
    """No gate, patch or the like has that name."""


class CatalogError(PayneError):
    """The catalog could not be read. A gate records this as an outage."""


class RefusedError(PayneError):
    """The request was well formed, and the rules say no."""
