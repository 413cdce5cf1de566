"""Verifying a receipt, with no database and no catalog."""

import json
from pathlib import Path
from typing import Any

from msgspec import Struct

from payne.actions.textfiles import read_bytes
from payne.errors import PayneError
from payne.rules import receipt

MAX_BYTES = 256 * 2**20

_GET_ONE = "`payne gate receipt NAME > receipt.json` writes one; the Markdown form does not verify."


class Verification(Struct):
    valid: bool
    problems: list[str]
    name: str | None = None
    state: str | None = None
    issued_at: str | None = None
    # To compare with `payne gate history`: a receipt is not signed.
    last_event_hash: str | None = None


def verify_receipt(path: Path) -> Verification:
    return verify_bytes(read_bytes(path, MAX_BYTES), str(path))


def verify_bytes(data: bytes, source: str) -> Verification:
    document = _parse(data, source)
    if not isinstance(document, dict) or document.get("format") != receipt.FORMAT:
        raise PayneError(f"{source} is not a Payne receipt.", _GET_ONE)
    version = document.get("version")
    if isinstance(version, int) and version > receipt.VERSION:
        raise PayneError(f"{source} has format version {version}. Upgrade Payne to verify it.")
    if problems := receipt.faults(document):
        return Verification(False, problems)
    gate = document["gate"]
    last = document["history"][-1]["hash"]
    return Verification(True, [], gate["name"], gate["state"], document["issued_at"], last)


def _parse(data: bytes, source: str) -> Any:
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
        json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        place = f"{source}, line {error.lineno}, column {error.colno}"
        raise PayneError(f"{place}: this is not whole JSON ({error.msg}).", _GET_ONE) from None
    except (ValueError, RecursionError) as error:
        raise PayneError(f"{source} is not a Payne receipt: {error}.", _GET_ONE) from None
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A repeated key could show a reader one value and the verifier another.
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return mapping
