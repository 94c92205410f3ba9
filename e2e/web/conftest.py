"""Real Chromium, at a desktop's and a phone's width."""

import shutil
from collections.abc import Iterator
from typing import Any

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, expect, sync_playwright

from e2e.support import PATIENCE_SECONDS, World

SCREENS: dict[str, dict[str, Any]] = {
    "desktop": {"viewport": {"width": 1200, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
}

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="package")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def screen() -> str:
    return "desktop"


@pytest.fixture
def stranger(browser: Browser, screen: str) -> Iterator[Page]:
    """A page in a new browser profile. A script error or a breach of the CSP fails its test."""
    problems: list[str] = []

    def note(message: ConsoleMessage) -> None:
        if message.type == "error" and "Failed to load resource" not in message.text:
            problems.append(message.text)

    with browser.new_context(**SCREENS[screen]) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: problems.append(error.message))
        yield page
    assert not problems


@pytest.fixture
def page(world: World, stranger: Page) -> Page:
    """The inbox, in a paired browser."""
    stranger.goto(world.ok("ui", "--print-url").strip())
    expect(stranger.get_by_text("Nothing is waiting")).to_be_visible()
    return stranger
