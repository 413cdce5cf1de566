"""What is asked of every page."""

from axe_playwright_python.sync_playwright import Axe

_PHONE, _DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def assert_usable(page):
    """Wide and light, then narrow and dark."""
    for size, scheme in ((_DESKTOP, "light"), (_PHONE, "dark")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url
    page.set_viewport_size(_DESKTOP)
