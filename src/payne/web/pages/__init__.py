"""The pages of the app."""

from fastapi import APIRouter

from payne.web.pages import decisions, demo, gate, gates, patches, terms, tools


def routers() -> list[APIRouter]:
    return [each.router for each in (gates, gate, decisions, terms, patches, tools, demo)]
