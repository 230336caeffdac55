"""Both pages in Chromium. These skip where it is not on the path."""

import shutil
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from hf_rnnsearch import Translator, build_demo, explain
from tests.helpers import environment

HOSTILE = "<script>document.title='run'</script><img src=x>"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def open_page(browser, address, **options):
    """The page, and the addresses outside this machine that it asks for, all of which are blocked."""
    page, outside = browser.new_page(**options), []

    def check(route):
        if urlsplit(route.request.url).hostname in (None, "127.0.0.1"):
            return route.continue_()
        outside.append(route.request.url)
        return route.abort()

    page.route("**/*", check)
    page.goto(address)
    return page, outside


def saved(trained, tmp_path, *texts):
    explain(Translator.from_pretrained(trained), *texts).save(tmp_path / "page.html")
    return (tmp_path / "page.html").as_uri()


def test_mouse_and_keyboard_choose_a_step(browser, trained, tmp_path):
    page, outside = open_page(browser, saved(trained, tmp_path, "one two three"))
    shown = page.locator(".chain:visible")
    expect(shown).to_have_id("chain-1")
    page.locator("#row-3 th").click()
    expect(shown).to_have_id("chain-3")
    page.keyboard.press("ArrowLeft")
    expect(shown).to_have_id("chain-2")
    opacity = "e => +(getComputedStyle(e).backgroundColor.match(/[\\d.]+/g)[3] ?? 1)"
    assert max(shown.locator(".attended bdi").all(), key=lambda word: word.evaluate(opacity)).inner_text() == "two"
    assert not outside


def test_a_dark_phone_shows_markup_as_text_and_needs_no_sideways_scroll(browser, trained, tmp_path):
    text = f"one two {'three' * 20} {HOSTILE}"
    address = saved(trained, tmp_path, text, HOSTILE)
    page, _ = open_page(browser, address, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.locator("#source").inner_text() == text and not page.locator("script, img[src=x]").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)") < 50


def test_the_demo_translates_on_loopback_whatever_the_environment_says(browser, trained):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    program = "import sys; from hf_rnnsearch.cli.main import main; sys.exit(main())"
    arguments = [sys.executable, "-c", program, "demo", "--model", trained, "--port", str(port)]
    server = subprocess.Popen(arguments, env=environment(GRADIO_SERVER_NAME="127.0.0.2"))
    try:
        while not (listening := psutil.Process(server.pid).net_connections()) or server.poll() is not None:
            assert server.poll() is None
            time.sleep(0.2)
        time.sleep(1)  # Gradio first binds the port to see that it is free
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        page, outside = open_page(browser, f"http://127.0.0.1:{port}")
        page.get_by_label("Sentence").fill("one two three")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Translation (ru)")).to_have_value("три два один", timeout=60_000)
        frame = page.frame_locator("iframe[title=Explanation]")
        frame.locator("#row-2 th").click()
        expect(frame.locator(".chain:visible")).to_have_id("chain-2")
        expect(page.locator("#alternatives tbody tr")).to_have_count(5)

        page.get_by_label("Sentence").fill(HOSTILE)
        page.get_by_role("button", name="Translate").click()
        expect(frame.locator("#source")).to_have_text(HOSTILE, timeout=60_000)

        page.get_by_label("Sentence").fill("One two. Three.")
        page.get_by_label("Reference").fill("два один. три.")
        page.keyboard.press("Enter")
        expect(page.get_by_text("The reference is not used")).to_be_visible(timeout=60_000)
        assert page.title() == "RNNsearch" and not page.locator("img[src=x]").count()
        assert not outside
    finally:
        server.kill()
        server.wait()


def test_the_demo_sends_no_telemetry(trained, monkeypatch):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "True")
    assert build_demo(Translator.from_pretrained(trained)).analytics_enabled is False
