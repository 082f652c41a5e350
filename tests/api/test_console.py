"""The console in Chromium. With SCREENSHOTS set to a folder, each page is saved there."""

import os
import re
import shutil

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from support.build import duel
from support.deployment import ROOT, eventually
from support.http import KEY_LIST, KEYS, ok, serve
from support.season import begin

EVIL = "<img src=x onerror=alert(1)>"
FOLDER = os.environ.get("SCREENSHOTS")
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    """It fails the test on any script error, dialog, or request to another host."""
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "this test needs chromium; ./dev test installs it"
        browser = playwright.chromium.launch(executable_path=chromium)
        mishaps = []
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.set_default_timeout(30_000)
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("dialog", lambda dialog: mishaps.append(dialog.message))
        page.on("request", lambda one: "//127.0.0.1:" in one.url or mishaps.append(one.url))
        yield page
        browser.close()
    assert not mishaps


def look(page, name):
    """No page is wider than its window, wide or narrow."""
    expect(page.get_by_text("Loading…")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
    for width in (390, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_timeout(100)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if FOLDER:
            page.screenshot(path=f"{FOLDER}/{name}-{width}.png", full_page=True)


def confirm(page, place, action, name):
    place.get_by_label("Reason").fill("Seen on the replay")
    place.get_by_role("button", name=action, exact=True).click()
    expect(place.get_by_text("Ratings moved")).to_be_visible()
    look(page, name)
    place.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("status")).to_contain_text("Done, at offset")


@pytest.mark.long
def test_an_operator_goes_through_every_page_of_the_demo(embedded, page):
    embedded.start("demo", "--serve", "--port=0", "--seconds=3")
    (url,) = eventually(lambda: re.findall(r"is at (http://\S+/)", embedded.messages), 150)
    with httpx2.Client(base_url=url, timeout=60, trust_env=False) as api:
        ok(api.put("/v1/players/amber-otter/profile", json={"name": EVIL}))
    page.goto(url)
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(25)
    look(page, "boards")
    shown = page.get_by_text("ranked, at offset")
    first_offset = re.search(r"offset [\d,]+,", shown.inner_text())[0]
    expect(shown).not_to_contain_text(first_offset)  # it is live
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    assert int(rows.first.inner_text().split()[0]) > 1
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 41

    page.get_by_label("Find").fill("amber-ott")
    page.get_by_label("Find").press("Enter")
    page.locator("tr.marked").get_by_role("link", name=EVIL).click()
    expect(page.get_by_role("heading", name=EVIL)).to_be_visible()
    expect(page.locator(".chart polyline")).to_be_visible()
    assert page.locator("main img").count() == 0
    look(page, "player")

    page.locator("section", has_text="Latest matches").get_by_role("link").last.click()
    page.get_by_label("Score of amber-otter").fill("59")
    confirm(page, page.locator("section", has_text="Correct it"), "Correct", "correction")
    expect(page.get_by_text("Revision 2: correction")).to_be_visible()

    page.get_by_role("link", name="Corrections").click()
    for label, text in {"Player": "calm-lynx", "By": "5", "Reason": EVIL}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Adjust").click()
    expect(page.get_by_role("cell", name="+5 for calm-lynx")).to_be_visible()
    look(page, "corrections")

    page.get_by_role("link", name="Review").click()
    case = page.locator("main section", has_text="highest score").first
    title = case.get_by_role("heading").first.inner_text()
    confirm(page, case, "Reject", "review")
    expect(page.get_by_role("heading", name=title, exact=True)).to_have_count(0)

    page.goto(f"{url}console/#/player?id=hasty-moth")
    page.get_by_label("Void their matches").check()
    confirm(page, page.locator("section", has_text="Void their matches"), "Ban", "ban")
    expect(page.get_by_text("banned", exact=True)).to_be_visible()

    for name, content in {
        "Queues": ".chart circle",
        "Pipeline": "text=running",
        "API": "summary",
    }.items():
        page.get_by_role("link", name=name).click()
        page.locator(content).first.click(force=True)
        look(page, name.lower())


def test_it_asks_for_a_key_and_shows_past_seasons_and_rejects(embedded, page, monkeypatch):
    monkeypatch.setenv("LADDERLOG_KEYS", KEY_LIST)
    begin(embedded).report(EVIL, [duel("m", 0, "a", "b")])
    embedded.run("run", "--until-idle")
    page.goto(str(serve(embedded).base_url))
    page.get_by_label("An operator's key").fill(KEYS["operator"])
    look(page, "sign-in")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text("No one is on this board yet")).to_be_visible()
    page.get_by_label("Season").select_option("2026-03")
    expect(page.locator("tbody tr")).to_have_count(3)
    page.get_by_role("link", name="Pipeline").click()
    expect(page.get_by_role("cell", name=EVIL)).to_be_visible()
    look(page, "rejects")


def test_it_shows_each_group_of_a_board_with_its_own_columns(embedded, page):
    shutil.copy(ROOT / "examples/racer/ladderlog.toml", embedded.folder)
    embedded.run("import", "racer", ROOT / "examples/racer/results.csv")
    page.goto(str(serve(embedded).base_url))
    expect(page.locator("tbody tr").first).to_contain_text("ann")
    page.get_by_label("Group").select_option("Old Town")
    expect(page.locator("tbody tr").first).to_contain_text("cy")
    expect(page.get_by_role("columnheader", name="replay")).to_be_visible()
    look(page, "groups")
