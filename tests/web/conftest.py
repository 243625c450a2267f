import pytest

from tests.support.project import TIMEOUT, Project
from tests.web.driver import Server, chromium


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, no other test could start an event loop."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(cluster):
    with Server(Project(cluster, "default").env) as server:
        yield server


@pytest.fixture
def tabs(browser):
    """A fresh browser profile. A script error, or anything that the page's policy had to block, fails the test."""
    context = browser.new_context(viewport={"width": 1440, "height": 900}, timezone_id="UTC", reduced_motion="reduce")
    context.set_default_timeout(TIMEOUT * 1000)
    faults = []
    context.on("weberror", lambda error: faults.append(error.error.stack))
    context.on("console", lambda message: "Trusted" in message.text and faults.append(message.text))
    context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    yield context
    context.close()
    assert faults == []


@pytest.fixture
def visit(tabs, server, project):
    """Opens the test's namespace, at a path below it, as a person who has followed the printed link."""

    def visit(path="", at=server):
        page = tabs.new_page()
        page.goto(f"{at.origin}/#/{project.namespace}{path}{'&' if '?' in path else '?'}token={at.token}")
        page.get_by_text("Live", exact=True).wait_for()
        return page

    return visit
