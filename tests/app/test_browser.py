"""The page in a real Chromium, found on the PATH or named by HF_PSDC_CHROMIUM."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from hf_psdc import PSDCForFewShotNER, read_examples
from hf_psdc.model.adapter import frozen_twin
from tests.processes import free_port
from tests.tiny import found, marked

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
uvicorn = pytest.importorskip("uvicorn", reason="the extra `app` is not installed")
expect = playwright.expect
PATIENCE = 180_000


@pytest.fixture(scope="module")
def browser():
    on_path = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    program = os.environ.get("HF_PSDC_CHROMIUM") or next(on_path, None)
    if not program:
        pytest.skip("no Chromium on the PATH, and HF_PSDC_CHROMIUM is not set")
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def new_page(browser):
    """Opens tabs, and fails the test if a script breaks or anything is asked of another host."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))

        def new_page(url):
            page = context.new_page()
            page.goto(url)
            settle(page)
            return page

        yield new_page
    assert faults == []


@pytest.fixture
def serve(open_app, tagger):
    """Serves the page from a thread. The model does not load in time, so there are no suggestions to correct."""
    ended, running = threading.Event(), []

    def serve(*texts):
        app = open_app(lambda: ended.wait() and frozen_twin(tagger), *texts)
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        running.append((server, threading.Thread(target=server.run, args=([listener],))))
        running[-1][1].start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}/"

    yield serve
    ended.set()
    for server, thread in running:
        server.should_exit = True
        thread.join()


@contextmanager
def killed_afterwards(*arguments):
    command = [sys.executable, "-m", "hf_psdc", "label", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(url[0] for line in server.stderr if (url := re.search(r"http://\S+", line)))
        finally:
            server.kill()


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def word(page, text):
    return page.locator("#text .unit").get_by_text(text, exact=True).first


def drag(page, first, last):
    word(page, first).hover()
    page.mouse.down()
    word(page, last).hover()
    page.mouse.up()


def shown(page):
    """The text on the page, in the markup format."""
    return page.locator("#text").evaluate("""root => [...root.children].map(node => {
        if (node.tagName !== "MARK") return node.textContent;
        const words = [...node.querySelectorAll(".unit")].map(unit => unit.textContent).join("");
        return `[${words}](${node.querySelector("small").firstChild.textContent})`;
    }).join("")""")


def test_label_get_suggestions_kill_restart_and_save(new_page, saved, path, tmp_path):
    texts = tmp_path / "texts.txt"
    texts.write_text("Ada Lovelace left Turin.\nWe flew to Oslo\nAda Lovelace left Turin.\nIt rained.\n")
    arguments = texts, "--examples", path, "--base", saved, "--out", tmp_path / "model", "--port", free_port()
    with killed_afterwards(*arguments) as url:
        page = new_page(url)
        page.keyboard.type("person, city\n")
        expect(page.locator("#types li")).to_have_count(2)
        drag(page, "Ada", "Lovelace")
        press(page, "1")
        word(page, "Turin").click()
        page.locator("#menu").get_by_text("city").click()
        press(page, "Enter")
        assert read_examples(path) == [marked("[Ada Lovelace](person) left [Turin](city).")]
        expect(page.locator("#text mark.suggested")).to_have_count(1)
        assert shown(page) == "We flew to [Oslo](city)"
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#counts")).to_have_text("2 labelled · 1 to go")
        settle(page)
    expect(page.locator("#offline")).to_be_visible()
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("did not answer")

    with killed_afterwards(*arguments) as url:
        expect(page.locator("#offline")).to_be_hidden()
        page = new_page(url)
        assert shown(page) == "It rained."
        assert page.locator("#types .count").all_inner_texts() == ["1", "2"]
        press(page, "c", "Enter")
        expect(page.locator("#done")).to_be_visible()
        page.get_by_label("Try any text").fill("Ada Lovelace left Turin.")
        expect(page.locator("#tried mark")).to_have_text(["Ada Lovelaceperson", "Turincity"])
        page.get_by_role("button", name="Save model").click()
        expect(page.locator("#saved")).to_contain_text("Saved to")
    assert [example["text"] for example in read_examples(path)][1:] == ["We flew to Oslo", "It rained."]
    model = PSDCForFewShotNER.from_pretrained(tmp_path / "model")
    assert found(model.predict("Ada Lovelace left Turin.")) == [("Ada Lovelace", "person"), ("Turin", "city")]


def test_offsets_hold_with_emoji_and_chinese_and_markup_stays_text(new_page, serve, path):
    example = marked("👩‍👩‍👧 <img src=x> [Zoe\u0308](person) 𠮷住在[上海](city)。\r\n#visit[Turin](city) &amp;")
    page = new_page(serve(example["text"]))
    word(page, "Zoe\u0308").click()
    press(page, "1")
    drag(page, "海", "上")
    press(page, "2", "l")
    drag(page, "T", "n")
    press(page, "2", "Enter")
    assert json.loads(path.read_bytes()) == example
    expect(page.locator("#labelled mark")).to_have_text(["Zoe\u0308person", "上海city", "Turincity"])
    assert page.locator("main img").count() == 0 and "<img src=x>" in page.locator("#labelled").inner_text()


def test_retype_remove_undo_skip_and_go_back(new_page, serve, path):
    page = new_page(serve("Al saw New York", "two", "three"))
    press(page, "ArrowRight", "2", "ArrowRight", "ArrowRight", "Shift+ArrowRight", "Enter")
    assert not path.exists(), "a selection without a type must not be dropped silently"
    press(page, "2")
    word(page, "Al").click()
    press(page, "1")
    word(page, "York").click()
    press(page, "Delete")
    assert shown(page) == "[Al](person) saw New York"
    press(page, "Control+z", "Enter", "s")
    assert shown(page) == "three" and read_examples(path) == [marked("[Al](person) saw [New York](city)")]
    press(page, "b", "b", "c", "Enter")
    assert shown(page) == "two" and read_examples(path) == [marked("Al saw New York")]
    press(page, "u", "u")
    assert read_examples(path) == [marked(shown(page))] == [marked("[Al](person) saw [New York](city)")]
    press(page, "u", "u")
    assert path.read_text() == "" and shown(page) == "[Al](person) saw [New York](city)"
    expect(page.locator("#counts")).to_have_text("0 labelled · 3 to go")


def test_the_second_tab_on_a_text_is_told_and_overwrites_nothing(new_page, serve, path):
    url = serve("Oslo")
    first, second = new_page(url), new_page(url)
    press(first, "ArrowRight", "2", "Enter")
    press(second, "ArrowRight", "1", "Enter")
    expect(second.locator("#message")).to_contain_text("another tab")
    assert shown(second) == "[Oslo](city)" and read_examples(path) == [marked("[Oslo](city)")]
    press(second, "u", "Enter")
    assert read_examples(path) == [marked("[Oslo](person)")]


def test_work_that_was_left_overwrites_nothing_that_another_tab_stored_since(new_page, serve, path):
    url = serve("one", "Oslo")
    first = new_page(url)
    press(first, "Enter", "ArrowRight", "1", "b")
    second = new_page(url)
    press(second, "ArrowRight", "2", "Enter")
    press(first, "s", "Enter")
    assert read_examples(path)[1] == marked(shown(first)) == marked("[Oslo](city)")
    expect(first.locator("#message")).to_contain_text("another tab")


def test_a_rename_reaches_work_that_was_left_and_is_no_conflict(new_page, serve, path):
    page = new_page(serve("Al Oslo", "two"))
    press(page, "ArrowLeft", "2", "Enter", "b", "ArrowRight", "1", "s")
    page.once("dialog", lambda dialog: dialog.accept("town"))
    page.get_by_label("Rename city").dispatch_event("click")
    expect(page.locator("#types")).to_contain_text("town")
    settle(page)
    press(page, "b", "Enter")
    assert read_examples(path) == [marked("[Al](person) [Oslo](town)")]
