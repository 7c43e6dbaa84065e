"""A real Chromium that can reach nothing but loopback and local files."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, sync_playwright

from hr_platform_tests.services.programs import missing

LOOPBACK = ("127.0.0.1", "localhost", "::1")
QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Routes see only what a page asks for; this stops the browser's own look-ups too.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)


@dataclass
class Browser:
    page: Page
    # Console errors and uncaught exceptions.
    errors: list[str] = field(default_factory=list)
    # Addresses that the page asked for and was refused.
    blocked: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.page.context.route(lambda url: not _is_local(url), self._block)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note)

    def _block(self, route):
        self.blocked.append(route.request.url)
        route.abort()

    def _note(self, message):
        if message.type == "error":
            self.errors.append(message.text)


def _is_local(url):
    parts = urlsplit(url)
    return parts.scheme == "file" or parts.hostname in LOOPBACK


@contextmanager
def open_browser():
    executable = shutil.which(os.environ.get("HR_TEST_BROWSER", "chromium"))
    if executable is None:
        missing("Chromium, on PATH or named in HR_TEST_BROWSER", "chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=QUIET)
        context = chromium.new_context(
            viewport={"width": 1440, "height": 900}, service_workers="block"
        )
        yield Browser(context.new_page())
        chromium.close()


@pytest.fixture
def browser():
    with open_browser() as opened:
        yield opened
