import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import needs
from tests.support.servers import running

_PATIENCE_MS = 60_000
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def chromium():
    needs.program("chromium")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Pages that share no cookies. A script error or a breach of the security policy fails."""
    contexts, faults = [], []

    def new_page(**options):
        contexts.append(chromium.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(_PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def demo():
    """Its settings point nowhere, so it would fail if it used them."""
    nowhere = {"PAYNE_CATALOG": "/no/catalog", "PAYNE_DATABASE_URL": "mysql://nowhere"}
    with running("demo", env=os.environ | nowhere) as demo:
        yield demo
