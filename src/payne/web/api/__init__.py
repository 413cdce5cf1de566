"""The JSON API: the actions of the command line, with the same JSON."""

from fastapi import APIRouter

from payne.web.api import campaigns, decisions, gates, guard, patches, tools
from payne.web.api.openapi import describe

__all__ = ["describe", "router"]

router = APIRouter()
for _part in (gates, decisions, patches, campaigns, guard, tools):
    router.include_router(_part.router)
