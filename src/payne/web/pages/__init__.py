"""The pages of the app."""

from fastapi import APIRouter

from payne.web.pages import campaigns, decisions, demo, gate, gates, patches, terms, tools


def routers() -> list[APIRouter]:
    modules = (gates, gate, decisions, terms, patches, campaigns, tools, demo)
    return [each.router for each in modules]
