import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cohorts import lines
from tests.review.conftest import serving
from tests.review.screenings import rewrite
from tingxin.review.store import Store

pytestmark = pytest.mark.system
expect.set_options(timeout=30_000)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails on a script error, a breach of the security policy, or a token in a Referer."""
    faults = []
    with browser.new_context(locale="en-GB") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda r: r.headers.get("referer") and faults.append(r.url))
        yield page
    assert not faults


def subject(address, name="told"):
    return address.replace("/?", f"/subject?id={name}&reviewer=Li&")


def saved(page):
    expect(page.get_by_role("status")).to_have_text("Saved")


@contextmanager
def only_the_quote_heard(page):
    # Not from `played`, where Chromium counts what a seek skipped while the audio was loading.
    player = page.locator("audio")
    player.evaluate("audio => { audio.onplaying = () => (audio.began ??= audio.currentTime) }")
    yield
    expect(page.locator(".turn.playing")).to_contain_text("划手臂")
    expect(player).to_have_js_property("paused", True)
    start, end, length = player.evaluate("a => [a.began, a.currentTime, a.duration]")
    assert 7.7 < start < 8  # the quote begins at 8 s
    assert 9.5 <= end < length - 1


def test_a_quote_clicked_before_its_audio_arrives(page, out):
    held = []
    page.route("**/audio?*", lambda route: held.append(route), times=1)
    with serving(out) as address:
        with page.expect_request("**/audio?*"):
            page.goto(subject(address), wait_until="domcontentloaded")
        with only_the_quote_heard(page):
            page.locator("#indicator-self_harm .quote").click()
            expect(page.locator("audio")).to_have_js_property("readyState", 0)
            held[0].continue_()


def test_hear_decide_restart_and_export(page, out):
    with serving(out) as address:
        page.goto(address)
        expect(page.locator(".entry th")).to_have_text(["told", "silent", "calm"])
        page.get_by_role("link", name="Review the next subject").click()
        expect(page.locator("audio")).not_to_have_js_property("readyState", 0)
        with only_the_quote_heard(page):
            page.locator("#indicator-self_harm .quote").click()

        page.get_by_role("button", name="Confirm").click()
        page.get_by_role("textbox", name="Your name").fill("李医生")
        page.get_by_role("button", name="Continue").click()
        page.wait_for_url("**reviewer=*")
        page.get_by_role("button", name="Confirm").click()
        page.get_by_role("button", name="Escalated").click()
        page.get_by_label("Your note").fill("已联系家长")
        page.get_by_role("link", name="Next undecided").click()  # before the note's pause is over
        expect(page.locator("h1")).to_contain_text("silent")

    with serving(out) as address:
        page.goto(address + "&reviewer=李医生")
        page.get_by_label("Any status").select_option("escalated")
        page.get_by_role("button", name="Filter").click()
        expect(page.locator(".entry th")).to_have_text(["told"])
        page.get_by_role("link", name="told").click()
        expect(page.get_by_role("button", name="Confirm", pressed=True)).to_be_visible()
        page.get_by_role("link", name="中文").click()
        expect(page.get_by_label("您的备注")).to_have_value("已联系家长")
        page.get_by_role("link", name="结果与导出").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="判断汇总表").click()
        table = download.value.path().read_text(encoding="utf-8-sig")
        assert all(text in table for text in ("李医生", "已上报", "已联系家长"))


def test_a_whole_review_from_the_keyboard(page, out):
    with serving(out) as address:
        page.goto(subject(address))
        for key in "j1j2j3j":
            page.keyboard.press(key)
        saved(page)
        page.keyboard.press("m")
        for key in ("ArrowDown", "ArrowDown", "Tab", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#indicator-pressure")).to_contain_text("Marked by Li")
        page.keyboard.type("cref 1")
        for key in ("Escape", "Shift+F", "r", "n"):
            page.keyboard.press(key)
        expect(page.locator("h1")).to_contain_text("silent")
    assert [(d.indicator, d.value) for d in Store(out).history()][:5] == [
        ("self_harm", "present"),
        ("suicidal_ideation", "absent"),
        ("safeguarding", "unsure"),
        ("pressure", "我总跟同学吵架"),
        ("pressure", "present"),
    ]
    assert [d.value for d in Store(out).history()][-2:] == ["ref 1", "follow_up"]


def test_selected_words_are_marked_exactly_and_can_be_withdrawn(page, out):
    with serving(out) as address:
        page.goto(subject(address))
        # After a character that JavaScript counts twice.
        page.locator("[data-start]", has_text="吵架").evaluate(
            """({firstChild: text}) => {
                const at = text.data.indexOf("同学吵架");
                getSelection().setBaseAndExtent(text, at, text, at + 4);
            }"""
        )
        page.get_by_role("button", name="Mark missed evidence").click()
        page.locator("select[name=indicator]").select_option("pressure")
        page.get_by_role("button", name="Mark", exact=True).click()
        expect(page.locator(".turn mark.strain")).to_have_text("同学吵架")
        page.get_by_role("button", name="Remove").click()
        expect(page.locator(".turn mark.strain")).to_have_count(0)


def test_a_change_that_is_not_saved_says_so(page, out):
    with serving(out) as address:
        page.goto(subject(address))
        told = lines(out / "screening.jsonl")[2]
        told["recordings"]["ER"]["sha256"] = "another"
        rewrite(out, [told])
        page.get_by_role("button", name="Confirm").click()
        expect(page.get_by_role("alert")).to_contain_text("screened again")
        page.reload()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("alert")).to_contain_text("not running")
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    assert not Store(out).history()
