"""What a model must return."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from payne.agent.dossier import Dossier
from payne.text import printable

_MOST_QUESTIONS = 5
_MOST_ITEMS = 20


def _displayable(text: str) -> str:
    return "\n".join(map(printable, text.strip().splitlines()))


_Line = Annotated[str, Field(max_length=400), AfterValidator(_displayable)]
_Paragraph = Annotated[str, Field(max_length=1500), AfterValidator(_displayable)]


class RejectedError(Exception):
    """An answer that may not be shown. The message completes "The answer …", and quotes nothing."""


class Mapping(BaseModel):
    old: str
    new: str
    why: _Line = ""


class Answer(BaseModel):
    summary: _Paragraph
    citations: list[str] = Field(max_length=_MOST_ITEMS)
    questions: list[_Line] = Field(default=[], max_length=_MOST_QUESTIONS)
    message: _Paragraph = ""
    columns: list[Mapping] = Field(default=[], max_length=_MOST_ITEMS)


def parse(output: object) -> Answer:
    try:
        if isinstance(output, str):
            # Models often wrap JSON in a code fence, or go on talking after it.
            output = json.JSONDecoder().raw_decode(output, max(output.find("{"), 0))[0]
        if isinstance(output, dict):
            output = {key: value for key, value in output.items() if value is not None}
        return Answer.model_validate(output)
    except (ValueError, RecursionError):
        raise RejectedError("was not in the required form, or was too long") from None


def schema(dossier: Dossier, *, only_briefed: bool) -> dict[str, Any]:
    """A model with no tools has seen only the brief, so its choices can be spelled out."""
    text: dict[str, Any] = {"type": "string"}
    urn = old = new = text
    most_citations = most_columns = _MOST_ITEMS
    if only_briefed:
        missing, spare = (columns[:_MOST_ITEMS] for columns in dossier.unmatched_columns)
        urn = text | {"enum": dossier.briefed_urns}
        most_citations, most_columns = len(dossier.briefed_urns), min(len(missing), len(spare))
        if most_columns:
            old, new = (text | {"enum": [c.name for c in each]} for each in (missing, spare))
    fields = {
        "summary": text,
        "citations": _array(urn, most_citations) | {"minItems": 1},
        "questions": _array(text, 2 if only_briefed else _MOST_QUESTIONS),
        "message": text,
    }
    if most_columns:
        fields["columns"] = _array(_object({"old": old, "new": new, "why": text}), most_columns)
    return _object(fields)


def _array(items: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "maxItems": most}


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields)}
