"""Campaigns. Their gates are decided one by one, through the gates' own routes."""

from fastapi import Response

from payne.actions import campaigning
from payne.rules.plan import Plan
from payne.web.access import Viewer
from payne.web.api.answers import answer
from payne.web.api.openapi import api_router, shape
from payne.web.site import ThisWorkspace

router = api_router("Campaigns")


@router.get("/campaigns", openapi_extra=shape(list[campaigning.Listed]))
def list_campaigns(_: Viewer, workspace: ThisWorkspace) -> Response:
    return answer(campaigning.list_campaigns(workspace))


@router.get("/campaigns/{name}", openapi_extra=shape(Plan))
def show_campaign(_: Viewer, workspace: ThisWorkspace, name: str) -> Response:
    """The plan, from the stored evidence."""
    return answer(campaigning.view(workspace, name).plan)
