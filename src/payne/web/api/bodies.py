"""Reading a request's JSON. A route asks for its visitor first, so a stranger's is never read."""

import json
import math
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from payne.text import one_line

T = TypeVar("T")

_DEEPEST = 32
# The widest whole number of a SQL engine has 38 digits.
_LARGEST = 10**38
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Body(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt key must not pass for one that was left out."""


async def _raw(request: Request) -> bytes:
    try:
        return await request.body()
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short. Send it again.") from None


RawBody = Annotated[bytes, Depends(_raw)]


def body_of(kind: type[T] | Any) -> Callable[[bytes], Awaitable[T]]:
    async def read(data: RawBody) -> T:
        return await run_in_threadpool(_parse, data, kind)

    return read


def _parse(data: bytes, kind: type[T]) -> T:
    try:
        document = json.loads(data or b"{}", object_pairs_hook=_without_repeats)
        _vet(document, 0)
        return msgspec.convert(document, kind)
    except RecursionError:
        fault = f"it is nested more than {_DEEPEST} deep"
    except json.JSONDecodeError as error:
        fault = f"it is not JSON ({error})"
    except (ValueError, msgspec.ValidationError) as error:
        fault = str(error)
    said = f"The request's body cannot be used: {one_line(fault, 300)}."
    raise HTTPException(422, f"{said} /openapi.json describes it.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return mapping


def _vet(value: Any, depth: int) -> None:
    if depth > _DEEPEST:
        raise RecursionError
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            _vet(item, depth + 1)
    elif isinstance(value, str) and _UNSTORABLE.search(value):
        raise ValueError("it holds a NUL or half of a surrogate pair")
    elif (isinstance(value, int) and abs(value) >= _LARGEST) or (
        isinstance(value, float) and not math.isfinite(value)
    ):
        raise ValueError("it holds a number that is too large, or is not a number")
