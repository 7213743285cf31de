import functools
import json
import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import sync_playwright

import spindles_bananas as sb
from spindles_bananas._commands import doctor
from spindles_bananas._commands.site import execute
from spindles_bananas._commands.site.build import build_site
from spindles_bananas._commands.site.pdf import wait_until_rendered
from spindles_bananas._core import data
from spindles_bananas._core.paths import ROOT

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Report a skip as a failure if SPINDLES_BANANAS_NO_SKIPS is set."""
    report = yield
    if report.skipped and os.environ.get("SPINDLES_BANANAS_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped with SPINDLES_BANANAS_NO_SKIPS set: {report.longrepr}"
    return report


def skip_or_fail(reason):
    """Skip the test, or fail it on GitHub, where a failed download must fail the run."""
    (pytest.fail if os.environ.get("GITHUB_ACTIONS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data():
    if not all(data.find_real_file(name, download=False) for name in data.DATASETS):
        skip_or_fail("needs the real data: set SPINDLES_BANANAS_DATA, or build once with a network")


@pytest.fixture(scope="session")
def spindles(real_data):
    return sb.load_spindles()


@pytest.fixture(scope="session")
def banana(real_data):
    return sb.load_banana()


@pytest.fixture(scope="session")
def user_kernel_environment(tmp_path_factory):
    """Environment variables that register a user-level python3 kernel that cannot start."""
    data_directory = tmp_path_factory.mktemp("jupyter")
    (data_directory / "kernels/python3").mkdir(parents=True)
    kernel = {"argv": ["false"], "display_name": "Broken", "language": "python"}
    (data_directory / "kernels/python3/kernel.json").write_text(json.dumps(kernel))
    return {"JUPYTER_DATA_DIR": str(data_directory), "JUPYTER_PREFER_ENV_PATH": "0"}


@pytest.fixture(scope="session")
def build_directory():
    return ROOT / "_build"


@pytest.fixture(scope="session")
def chapter(real_data, build_directory):
    """A function that loads a chapter's final variables on the real data, executing it if stale."""

    @functools.lru_cache(maxsize=3)
    def load_chapter(name):
        execute.execute_stale_chapters([name], build_directory, execute.resolve_data_source())
        return SimpleNamespace(**execute.load_variables(name, build_directory))

    return load_chapter


@pytest.fixture(scope="session")
def site(build_directory):
    """The site's directory, rebuilt if stale."""
    with FileLock(build_directory / "tests.lock"):
        return build_site(build_directory).parent


@pytest.fixture(scope="module")
def browser():
    if not (executable := doctor.find_browser()):
        skip_or_fail("needs Chromium or Chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def open_page(browser):
    """A function that opens a page offline. `page.errors` lists script errors and failed requests."""
    contexts = []

    def create_page(url, width=1400, theme="light", wait_for_render=True):
        contexts.append(
            browser.new_context(viewport={"width": width, "height": 900}, color_scheme=theme)
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.errors = []
        page.on("console", lambda m: m.type == "error" and page.errors.append(m.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("requestfailed", lambda request: page.errors.append(request.url))
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.goto(url.as_uri() if isinstance(url, Path) else url)
        if wait_for_render:
            page.evaluate(
                "document.querySelectorAll('article details').forEach(d => d.open = true)"
            )
            wait_until_rendered(page)
        return page

    yield create_page
    for context in contexts:
        context.close()
