import shutil
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from playwright.sync_api import Error, expect, sync_playwright

from likewise.app.api.application import create_app
from likewise.app.common.settings import DATABASE_FILE, Settings
from tests.client import Client
from tests.servers import run_likewise, serving, serving_app

expect.set_options(timeout=60_000)

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="package")
def browser(playwright):
    # The first needs no windows, which cost more than most tests.
    found = map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"))
    try:
        chromium = playwright.chromium.launch(executable_path=next(filter(None, found), None), args=QUIET)
    except Error as error:
        pytest.skip(f"put Chromium on PATH, or run `.venv/bin/playwright install chromium`: {error}")
    yield chromium
    chromium.close()


@pytest.fixture
def open_page(browser):
    """Opens an address. The test fails on a dialog or a console error.

    The page's content security policy makes a request to another host such an error.
    """
    faults, contexts = [], []

    def open_at(server, path="", tolerate=(), **options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        contexts.append(context)
        context.set_default_timeout(60_000)

        def on_console(message):
            # A picture that a test deletes may be on its way to the page.
            is_deleted = "404" in message.text and "/thumbnail" in message.location["url"]
            if (
                message.type == "error"
                and not is_deleted
                and not any(words in message.text for words in tolerate)
            ):
                faults.append(f"{message.text} {message.location['url']}")

        def on_dialog(dialog):
            if dialog.type != "beforeunload":
                faults.append(f"dialog: {dialog.message}")
            dialog.accept()

        context.on("console", on_console)
        context.on("dialog", on_dialog)
        context.on("weberror", lambda failure: faults.append(str(failure.error)))
        page = context.new_page()
        page.goto(f"{server.url}/{path}")
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="package")
def demo_library(demo_folder, tmp_path_factory):
    data = tmp_path_factory.mktemp("imported") / "library"
    assert run_likewise("import", demo_folder, "--data", data).returncode == 0
    return data


@pytest.fixture
def demo_copy(demo_library, tmp_path):
    return shutil.copytree(demo_library, tmp_path / "demo-library")


@contextmanager
def serving_pages(browser, *arguments, **environment):
    """Closes the pages first, which would otherwise log their lost connection as errors."""
    with serving(*arguments, **environment) as server:
        try:
            yield server
        finally:
            for context in browser.contexts:
                context.close()


@pytest.fixture
def serve(browser, server, opening, empty_database, tmp_path):
    """Serves a library from this process, since starting another takes longer than most tests.

    Without `data` it is an empty one. The client's `library` is the open library.
    """

    def serve_here(data=None, access=None, watched=None):
        if not data:
            (data := tmp_path / "empty-library").mkdir()
            shutil.copy(empty_database, data / DATABASE_FILE)
        library = stack.enter_context(opening(Settings(data, decoders=1)))
        app, url = server
        if access:
            url = stack.enter_context(serving_app(create_app(library, access)))
        else:
            app.state.library = library
        if watched:
            library.watch.follow(watched)
        library.jobs.start()
        client = Client(stack.enter_context(httpx.Client(base_url=url, timeout=120, trust_env=False)))
        client.url, client.library = url, library
        return client

    with ExitStack() as stack:
        yield serve_here
        for context in browser.contexts:
            context.close()


@pytest.fixture
def demo(serve, demo_copy):
    return serve(demo_copy)


@pytest.fixture
def empty(serve):
    return serve()
