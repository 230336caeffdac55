"""Both pages in Chromium, and the choice of a step in Firefox. Each skips if it is not on the path."""

import shutil
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect, sync_playwright

from hf_rnnsearch import Translator, build_demo, bundled_model, explain
from tests.helpers import environment

HOSTILE = "<script>document.title='run'</script><img src=x>"


# Whatever reaches past the window. Only the heatmap may scroll sideways, within its own box.
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll("body *")]
  .filter(e => !e.closest(".heatmap") && e.checkVisibility())
  .filter(e => (e.parentElement ? e.getBoundingClientRect().right : e.scrollWidth) > innerWidth + 1)
  .map(e => e.outerHTML.slice(0, 80))"""
BRIGHTNESS = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def firefox(tmp_path):
    """Through Mozilla's own driver, because Playwright needs a patched build."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed")
    port = free_port()
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text(f'user_pref("marionette.port", {port});')
    with subprocess.Popen([path, "--headless", "--marionette", "--offline", "--profile", profile]) as process:
        try:
            (client := Marionette("127.0.0.1", port)).start_session(timeout=120)
            yield client
            client.delete_session()
        finally:
            process.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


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


def test_firefox_chooses_a_step(firefox, trained, tmp_path):
    def shown():
        return [
            each.get_attribute("id") for each in firefox.find_elements("class name", "chain") if each.is_displayed()
        ]

    firefox.navigate(saved(trained, tmp_path, "one two three"))
    assert shown() == ["chain-1"]
    firefox.find_element("css selector", "#row-3 td").click()
    assert shown() == ["chain-3"]


def test_the_heatmap_comes_first_and_stays_in_view(browser, trained, tmp_path):
    address = saved(trained, tmp_path, "one two three four five")
    page, _ = open_page(browser, address, viewport={"width": 360, "height": 420})
    expect(page.locator("#row-5")).to_be_in_viewport()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".chain:visible")).to_have_id("chain-2")
    page.locator("#row-4 td").first.click()
    expect(page.locator(".chain:visible")).to_have_id("chain-4")
    assert page.evaluate("scrollY") == 0


@pytest.mark.parametrize("width", [360, 390])
def test_a_dark_phone_shows_markup_as_text_and_nothing_overflows(browser, trained, tmp_path, width):
    text = f"one two {'three' * 20} {HOSTILE}"
    address = saved(trained, tmp_path, text, HOSTILE)
    page, _ = open_page(browser, address, viewport={"width": width, "height": 700}, color_scheme="dark")
    assert page.locator("#source").inner_text() == text
    assert not page.locator("script, img[src=x]").count()
    assert page.evaluate(OVERFLOWING) == []
    assert page.evaluate(BRIGHTNESS) < 50


# Tokens and words of headers that lie on more than one line.
BROKEN = """() => [...document.querySelectorAll("th, .token, .attended bdi")]
.filter(e => e.checkVisibility()).flatMap(e => {
  const broken = [], nodes = document.createTreeWalker(e, NodeFilter.SHOW_TEXT), range = new Range();
  while (nodes.nextNode()) for (const word of nodes.currentNode.data.matchAll(/\\S+/g)) {
    range.setStart(nodes.currentNode, word.index);
    range.setEnd(nodes.currentNode, word.index + word[0].length);
    if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
  }
  return broken;
})"""


def test_no_token_or_header_breaks_on_a_phone(browser, tmp_path):
    texts = "Unfortunately Okonkwoville is interesting.", "Malheureusement, Okonkwoville est probablement intéressante."
    page, _ = open_page(browser, saved(bundled_model(), tmp_path, *texts), viewport={"width": 360, "height": 700})
    assert (page.evaluate(BROKEN), page.evaluate(OVERFLOWING)) == ([], [])


@pytest.fixture(scope="module")
def demo(browser, trained):
    """The address of a running demo, which must listen on 127.0.0.1 whatever the environment says."""
    port = free_port()
    arguments = [sys.executable, "-m", "hf_rnnsearch", "demo", "--model", trained, "--port", str(port)]
    with subprocess.Popen(arguments, env=environment(GRADIO_SERVER_NAME="127.0.0.2")) as server:
        try:
            while not (listening := psutil.Process(server.pid).net_connections()) or server.poll() is not None:
                assert server.poll() is None
                time.sleep(0.2)
            time.sleep(1)  # Gradio first binds the port to see that it is free
            assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def ask(page, text, reference=""):
    page.get_by_label("Sentence").fill(text)
    page.get_by_label("Reference").fill(reference)
    page.get_by_role("button", name="Translate").click()


def test_the_demo_translates_and_shows_its_notices(browser, demo, trained):
    page, outside = open_page(browser, demo)
    page.get_by_label("Sentence").fill("one two three")
    page.keyboard.press("Enter")
    expect(output := page.get_by_label("Translation (ru)")).to_have_value("три два один", timeout=60_000)
    (wanted,) = Translator.from_pretrained(trained, precision="fp32").details(["one two three"])
    expect(page.locator("#notices")).to_have_text(f"Confidence: {wanted.confidence:.0%}")
    frame = page.frame_locator("iframe[title=Explanation]")
    frame.locator("#row-2 th").click()
    expect(frame.locator(".chain:visible")).to_have_id("chain-2")
    expect(frame.locator("#ranking bdi").first).to_have_text("три два один")
    assert not page.locator(".ranking").count()
    page.wait_for_function(  # the frame grows to hold its page
        "(frame => frame.offsetHeight >= frame.contentDocument.body.scrollHeight)(document.querySelector('iframe'))"
    )

    ask(page, HOSTILE)
    expect(frame.locator("#source")).to_have_text(HOSTILE, timeout=60_000)
    ask(page, "one two\nthree", "два один три")
    expect(output).to_have_value("два один\nтри", timeout=60_000)
    expect(notices := page.locator("#notices")).to_contain_text("The reference is not used")
    ask(page, "one 你")
    expect(frame.locator(".notice").first).to_contain_text("never saw '你'", timeout=60_000)
    ask(page, " ")
    expect(notices).to_contain_text("Type a sentence", timeout=60_000)
    assert (page.title(), page.locator("img[src=x]").count(), outside) == ("RNNsearch", 0, [])


@pytest.mark.parametrize("width", [360, 390])
def test_the_dark_demo_fits_a_phone(browser, demo, width):
    page, _ = open_page(browser, f"{demo}/?__theme=dark", viewport={"width": width, "height": 740})
    ask(page, "one two three four five", "пять шесть три")
    expect(page.frame_locator("iframe").locator("#row-1")).to_be_in_viewport(timeout=60_000)
    frame = page.locator("iframe").element_handle().content_frame()
    assert (page.evaluate(OVERFLOWING), frame.evaluate(OVERFLOWING)) == ([], [])
    assert frame.evaluate(BRIGHTNESS) < 50


@pytest.mark.parametrize(
    "headers", [{"origin": "http://localhost:1"}, {"origin": "null"}, {"host": "a.test", "origin": "http://a.test"}]
)
def test_the_demo_answers_no_other_page(demo, headers):
    call = {"url": f"{demo}/gradio_api/call/answer", "json": {"data": ["one", ""]}, "trust_env": False}
    assert (httpx.post(**call).status_code, httpx.post(**call, headers=headers).status_code) == (200, 403)


def test_a_busy_port_is_named(command, trained):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        status, _, err = command("demo", "--model", trained, "--port", busy.getsockname()[1])
    assert (status, "choose another --port" in err) == (1, True)


def test_the_demo_sends_no_telemetry(trained, monkeypatch):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "True")
    assert build_demo(Translator.from_pretrained(trained)).analytics_enabled is False
